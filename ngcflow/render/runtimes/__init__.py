"""How a container starts: one module for each runtime, as `job.Runtime` describes."""
