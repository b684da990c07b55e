-- Gives each cell of a file one shape, and counts the shapes in each column. The shape of 1.5 is its decimal sign.
-- DuckDB's own detection is too lenient for this. It reads 0x1F as 31, and with a thousands sign 1,2,3 as 123.
WITH cells AS (
  SELECT UNNEST(RANGE($width)) AS place, UNNEST([$cells]) AS typed FROM $rows WHERE $filled
), shaped AS (
  SELECT place, typed, $tidied AS cell, COUNT(*) AS n,
    REGEXP_FULL_MATCH(cell, $number) AS as_point,
    REGEXP_FULL_MATCH(TRANSLATE(cell, '.,', ',.'), $number) AS as_comma,
    CASE
      WHEN cell IS NULL THEN 'empty'
      WHEN LIST_CONTAINS($marks::VARCHAR[], cell) THEN 'mark'
      -- Leading zeros, or too many digits for a number to keep.
      WHEN REGEXP_FULL_MATCH(cell, '0[0-9]+|[-+−]?[0-9]{19,}') THEN 'code'
      WHEN as_point AND as_comma THEN CASE
        WHEN CONTAINS(cell, '.') THEN 'maybe .'
        WHEN CONTAINS(cell, ',') THEN 'maybe ,'
        WHEN REGEXP_FULL_MATCH(cell, '[+][0-9]{9,}') THEN 'phone'
        WHEN REGEXP_MATCHES(cell, '(?i)[ef]') THEN 'real'
        ELSE 'whole' END
      WHEN as_point THEN '.'
      WHEN as_comma THEN ','
      WHEN REGEXP_FULL_MATCH(cell, '([01]?[0-9]|2[0-3])(:[0-5][0-9]){1,2}') THEN 'time'
      WHEN REGEXP_FULL_MATCH(cell, $date) THEN
        IF(REGEXP_FULL_MATCH(cell, '[0-9]{4}-.*[^Mm]') AND TRY_CAST(cell AS TIMESTAMP) IS NOT NULL, 'iso', 'date')
      WHEN REGEXP_FULL_MATCH(cell, $figure) THEN 'figure'
      ELSE 'text'
    END AS shape,
    -- The date that each format gives. Only unusual formats are tried on a cell that does not look like a date.
    -- %Y would take 24 for a year.
    [IF(YEAR(day) > 999, day, NULL) FOR day IN IF(shape = 'date', $every_date, $unusual_dates::TIMESTAMP[])] AS dates
  FROM cells
  GROUP BY place, typed
)
SELECT place, shape, [day IS NOT NULL FOR day IN dates] AS fits, SUM(n)::BIGINT AS n, MIN(cell) AS example,
  MIN(cell) FILTER (LIST_UNIQUE(dates) > 1) AS ambiguous,
  LIST(DISTINCT cell) FILTER (shape = 'mark') AS marks,
  BOOL_AND(TRY_CAST(cell AS DOUBLE) IS NOT NULL) AS castable, BOOL_OR(cell LIKE '%0') AS ends_in_zero,
  MAX(CASE WHEN NOT CONTAINS(cell, ':') THEN 'DATE'
    WHEN REGEXP_MATCHES(cell, ':[0-9.]+ ?(Z|[+-][0-9:]+)$$') THEN 'TIMESTAMPTZ' ELSE 'TIMESTAMP' END) AS date_type,
  LIST(DISTINCT cell) FILTER (place = $label AND shape IN ('.', 'maybe .')) AS labels,
  -- What tidying changed: spaces around a cell, or anything else.
  COUNT(*) FILTER (typed <> TRIM(typed, ' ')) > 0 AS padded,
  MIN([typed, cell], $most_respelled) FILTER (cell <> TRIM(typed, ' ')) AS respelled
FROM shaped
GROUP BY place, shape, fits
ORDER BY n ASC, example ASC
