-- Where each row of a small table went, how often it was drawn, and what was said of it if it was held out.
WITH assigned AS (
  SELECT part, row_place, row_name, label, COUNT(*) AS copies
  FROM $rows
  WHERE part <= $last
  GROUP BY part, row_place, row_name, label
), answers AS (
  SELECT
    $keys, predicted,
    $positive AS positive,
    $share AS own,
    $loss AS loss,
    $brier AS brier
  FROM $scored
)
SELECT *
FROM assigned
LEFT JOIN answers USING ($keys)
ORDER BY row_place ASC, part ASC
