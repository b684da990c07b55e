-- Order the rows by time. Rows of the same moment share a place, so that no split parts them.
SELECT *, RANK() OVER (ORDER BY split_key ASC) AS split_place
FROM $rows
