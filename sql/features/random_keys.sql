-- A random number for each row, from a hash of the seed and the row's contents.
WITH hashed AS (
  SELECT
    *,
    $row_hash AS row_hash
  FROM $rows
), numbered AS (
  -- Numbering identical rows lets them draw different numbers.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY $copies ORDER BY row_hash ASC) AS copy_number
  FROM hashed
)
SELECT *, $random_key AS random_key
FROM numbered
