SELECT $stop
FROM $rows
WHERE $wrong
