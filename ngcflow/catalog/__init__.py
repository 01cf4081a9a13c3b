"""Registries and the NGC catalog: the only package that uses the network."""
