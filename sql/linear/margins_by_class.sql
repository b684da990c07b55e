-- Each row's margins side by side.
SELECT *
FROM (
  SELECT
    row_id,
    $margins
  FROM $errors
  GROUP BY row_id
) AS side_by_side
JOIN $vectors USING (row_id)
