-- A bit for each condition, set where the row passes it, 60 to a column. Rows with the same bits go together.
WITH marked AS (
  SELECT
    $marks,
    $label, $weight AS weight
  FROM $rows
)
SELECT ROW_NUMBER() OVER (ORDER BY label ASC, $words) AS kind_of_row, $words, label, SUM(weight) AS n
FROM marked
GROUP BY $words, label
