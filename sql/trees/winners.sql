-- Each node takes its best attribute. The earlier column wins a tie.
SELECT *, ROW_NUMBER() OVER (PARTITION BY node ORDER BY $merit DESC,
  $column_number ASC) = 1$eligible AS chosen
FROM $candidates
