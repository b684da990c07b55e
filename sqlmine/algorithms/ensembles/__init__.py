"""Many trees from the one grower, kept as a table of nodes."""
