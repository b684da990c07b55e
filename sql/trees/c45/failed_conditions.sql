-- For each rule, the rows by which of its conditions they fail: bit i of `failed` is condition i.
WITH labelled AS (
  SELECT
    $columns
  FROM $source
), tried AS (
  SELECT
    label,
    $rules
  FROM labelled
  WHERE label IS NOT NULL
)
SELECT rule_number, failed, COUNT(*) AS n, COUNT(CASE WHEN label = concluded THEN 1 END) AS n_right
FROM tried
GROUP BY rule_number, failed
