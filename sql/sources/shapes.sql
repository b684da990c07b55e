-- A row per column of a file: how many of its cells look like each kind of number or date.
WITH cells AS (
  SELECT UNNEST(RANGE($width)) AS place, UNNEST([$cells]) AS typed
  FROM $rows
  WHERE $filled
), distinct_cells AS (
  SELECT place, typed, $tidied AS cell, REPLACE(cell, '−', '-') AS plain, COUNT(*) AS n
  FROM cells
  GROUP BY place, typed
), shaped AS (
  SELECT *, COALESCE(NOT LIST_CONTAINS($marks::VARCHAR[], cell), FALSE) AS known, $matches
  FROM distinct_cells
)
SELECT
  $counts,
  COALESCE(SUM(n) FILTER (known), 0)::BIGINT AS known,
  COUNT(*) FILTER (cell IS NULL) > 0 AS empty,
  COALESCE(LIST(DISTINCT cell) FILTER (NOT known AND cell IS NOT NULL), []) AS marks,
  -- What tidying changed: spaces around a cell, or anything else.
  COUNT(*) FILTER (typed <> TRIM(typed, ' ')) > 0 AS padded,
  COALESCE(MIN([typed, cell], $most_respelled) FILTER (cell <> TRIM(typed, ' ')), []) AS respelled,
  -- Cells to quote in a message.
  MIN(cell) FILTER (known AND is_doubtful) AS doubt,
  MIN(cell) FILTER (known AND NOT is_date) AS not_date,
  MIN(cell) FILTER (known AND NOT is_figure) AS not_figure,
  MIN(cell) FILTER (known AND NOT is_point AND NOT is_code) AS no_point,
  MIN(cell) FILTER (known AND NOT is_comma AND NOT is_code) AS no_comma
FROM shaped
GROUP BY place
ORDER BY place ASC
