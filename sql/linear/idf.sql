-- The inverse document frequency: the fewer rows a word stands in, the more it counts.
SELECT code, LN(CAST(1 + all_rows AS DOUBLE) / (1 + row_count)) + 1 AS idf
FROM $vocabulary
CROSS JOIN (SELECT COUNT(*) AS all_rows FROM $rows) AS counted
