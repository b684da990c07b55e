-- Each set of identical rows keeps its share of them. A random number rounds that up or down.
WITH counted AS (
  SELECT $contents, COUNT(*) AS copies, $chance AS chance
  FROM $rows
  GROUP BY $contents
), rounded AS (
  SELECT *, CAST(FLOOR(copies * chance + $random) AS INTEGER) AS kept
  FROM counted
)
SELECT
  $columns,
  $weight AS weight
FROM (SELECT *, $each_kept AS copy_number FROM rounded WHERE kept > 0) AS repeated
