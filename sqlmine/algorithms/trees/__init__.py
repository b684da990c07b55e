"""One level-by-level grower, and a file for each way of choosing splits."""
