"""The release, where the build and the code both find it."""

__version__ = "0.1.0"
