-- A column for each field, so that no later step takes a struct or JSON apart.
SELECT
  $columns
FROM $source
