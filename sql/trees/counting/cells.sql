-- Each row becomes one row per attribute.
SELECT $columns,
  $cells
FROM $rows
