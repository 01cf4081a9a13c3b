"""Changing references in place, and nothing else."""
