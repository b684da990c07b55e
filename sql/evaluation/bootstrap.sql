-- Draw as many times as there are places, with replacement. The first part holds the draws, and the
-- second the rows that were never drawn: those out of the bag.
WITH ordered AS (
  $ordered
), draws AS (
  SELECT $drawn AS split_place FROM (SELECT DISTINCT split_place FROM ordered) AS places
)
SELECT
  $before + CASE WHEN draws.split_place IS NULL THEN 2 ELSE 1 END AS part,
  $columns
FROM ordered
LEFT JOIN draws ON draws.split_place = ordered.split_place
