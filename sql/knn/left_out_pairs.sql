-- Each row against all the others, in the space that those others define.
WITH learnt AS (
  SELECT
    queries.part,
    $fitted
  FROM $rows AS queries
  JOIN $rows AS stored ON stored.part <> queries.part
  GROUP BY queries.part
)
SELECT
  queries.part, queries.part AS point, queries.label AS actual, stored.label, 1 AS n,
  $gap AS gap
FROM $rows AS queries
JOIN learnt ON learnt.part = queries.part
JOIN $rows AS stored ON stored.part <> queries.part
