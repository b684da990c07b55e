-- How many of each class's repeats chance cannot explain.
--   expected = the class's rows * the product, over the columns, of the share that the row's value has in the class
WITH hashed AS (
  SELECT
    *,
    $row_hash AS row_hash
  FROM $rows
), stacked AS (
  SELECT
    label, row_hash,
    $stacked
  FROM hashed
  WHERE row_hash % $one_in = 0
), shares AS (
  SELECT
    label, row_hash, column_number,
    CAST(COUNT(*) OVER (PARTITION BY label, column_number, value_hash) AS DOUBLE)
      / COUNT(*) OVER (PARTITION BY label, column_number) AS share
  FROM stacked
), alike AS (
  SELECT label, COUNT(CASE WHEN column_number = 1 THEN 1 END) AS n, SUM(LN(share)) AS log_chance
  FROM shares
  GROUP BY label, row_hash
), judged AS (
  SELECT label, n, SUM(n) OVER (PARTITION BY label) * $one_in * EXP(GREATEST(log_chance / n, -100)) AS expected
  FROM alike
)
SELECT
  label,
  CAST(SUM(n - 1) AS BIGINT) AS repeats,
  -- Ten times the repeats expected, and fifty times for a mere pair, which chance gives more easily.
  CAST(SUM(CASE WHEN n - 1.8 > 10 * expected THEN n - 1 ELSE 0 END) AS BIGINT) AS copies,
  MAX(CASE WHEN n - 1.8 > 10 * expected THEN n ELSE 0 END) AS largest
FROM judged
GROUP BY label
