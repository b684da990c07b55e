-- One row of values.
SELECT $columns
