-- All the rows, or of a large table between 100,000 and 200,000 from all over it.
SELECT *
FROM (SELECT $columns, $row_number AS sqlmine_place FROM $rows) AS numbered
WHERE $hash % (SELECT CAST(GREATEST(FLOOR(COUNT(*) / 100000.0), 1) AS BIGINT) FROM $rows) = 0
