-- A cell that is no ISO date, if there is one; and whether any has a time of day, or a time zone.
SELECT
  MIN(cell) FILTER (NOT REGEXP_MATCHES(cell, '^[0-9]{4}-') OR TRY_CAST(cell AS TIMESTAMP) IS NULL),
  BOOL_OR(CONTAINS(cell, ':')),
  BOOL_OR(REGEXP_MATCHES(cell, ':[0-9.]+ ?(Z|[+-][0-9:]+)$$'))
FROM (
$values
)
