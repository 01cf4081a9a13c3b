"""Workloads and sites: reading them from YAML, and joining them into a checked Plan."""
