-- first_split has settled the root's attribute, whatever the others score.
SELECT *, $is_first AND ROW_NUMBER() OVER (PARTITION BY node ORDER BY $is_first DESC,
  $merit DESC, $column_number ASC) = 1 AS chosen
FROM $candidates
