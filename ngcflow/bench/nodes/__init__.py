"""Which node is slow: a benchmark on each node, or on pairs of them."""
