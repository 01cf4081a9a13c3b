"""Trying a newer image for a workload, and moving its pin if nothing regressed."""
