"""Where and when a container runs: one module for each scheduler, with a function `render`."""
