-- The rows to score, numbered.
SELECT *, $row_number AS point FROM $points
