-- A function scores one row at a time, and so looks its nodes up one at a time.
CREATE INDEX ON $nodes (node); ANALYZE $nodes
