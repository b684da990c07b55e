-- The categories seen in training. Any other will count as missing.
SELECT attribute, category
FROM $counts
WHERE category IS NOT NULL AND $chosen
GROUP BY column_number, attribute, category
ORDER BY column_number ASC, category ASC
