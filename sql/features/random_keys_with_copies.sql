-- A random number for each row, from a hash of the seed and the row's contents.
WITH hashed AS (
  SELECT
    *,
    $row_hash AS row_hash
  FROM $rows
), numbered AS (
  -- Copies draw the same number. Rows that are identical in greater numbers only share common values.
  SELECT
    *,
    CASE
      WHEN COUNT(*) OVER (PARTITION BY $copies) <= $most_copies THEN 1
      ELSE ROW_NUMBER() OVER (PARTITION BY $copies ORDER BY label ASC)
    END AS copy_number
  FROM hashed
)
SELECT *, $random_key AS random_key
FROM numbered
