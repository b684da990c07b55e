-- How often rows repeat. A row per class, and one without a label for the rows that repeat under several labels.
WITH hashed AS (
  SELECT
    label,
    $row_hash AS row_hash
  FROM $rows
), alike AS (
  SELECT CASE WHEN MIN(label) = MAX(label) THEN MIN(label) END AS label, COUNT(*) AS n
  FROM hashed
  GROUP BY row_hash
)
SELECT label, CAST(SUM(n) AS BIGINT) AS n, COUNT(*) AS distinct_rows
FROM alike
GROUP BY label
