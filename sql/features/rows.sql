-- The rows to learn from. Numbers become DOUBLE, with NULL for NaN and the infinities.
-- Categories and the label become text that is compared byte for byte.
SELECT
  $columns
FROM $source
WHERE $usable
