-- A number between 0 and 1 from a hash, so that the same seed gives the same draws.
($hash % 1048576 + 0.5e0) / 1048576
