"""A Plan becomes an Artifact. Nothing here looks at the machine, so the same input gives the same bytes."""
