-- Each row against all the others, in the space that those others define.
WITH fitted AS (
  SELECT
    queries.part,
    $fitted
  FROM $rows AS queries
  JOIN $rows AS stored ON stored.part <> queries.part
  GROUP BY queries.part
)
SELECT
  queries.part, queries.part AS point, queries.label AS actual,
  $counts,
  $distance AS distance
FROM $rows AS queries
JOIN fitted ON fitted.part = queries.part
JOIN $rows AS stored ON stored.part <> queries.part
