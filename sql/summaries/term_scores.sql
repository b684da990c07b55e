-- Each row's number of terms, and its scores.
WITH totals AS (
  $totals
)
SELECT $row,
  $values
FROM $rows
LEFT JOIN totals USING ($row)
