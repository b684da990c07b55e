-- Step 1. Read the labelled rows
CREATE OR REPLACE TEMP VIEW sqlmine_rows AS
-- The rows to learn from: the chosen columns, and each row's class as `label`.
SELECT
  CAST("internal" AS DOUBLE) AS "internal",
  CAST("external" AS DOUBLE) AS "external",
  "result" AS label
FROM "students";
SELECT ERROR('A row has a missing value or a class that this SQL does not expect. Train again.')
FROM sqlmine_rows
WHERE "internal" IS NULL OR "external" IS NULL OR label IS NULL OR label NOT IN ('Fail', 'Pass');

-- Step 2. The mean and variance of each numeric column in each class
-- A row per numeric attribute and class: how many values are known, their mean and their variance.
SELECT label,
  UNNEST(['internal', 'external']) AS attribute,
  UNNEST([COUNT("internal"), COUNT("external")]) AS n,
  UNNEST([AVG("internal"), AVG("external")]) AS mean,
  UNNEST([VAR_POP("internal"), VAR_POP("external")]) AS variance
FROM sqlmine_rows
GROUP BY label
ORDER BY attribute ASC, label;

-- Step 3. Store each distinct point, with its rows in each class
CREATE OR REPLACE TEMP TABLE sqlmine_points AS
-- k-NN learns nothing but the rows themselves. Identical ones are stored once.
SELECT
  "internal" AS "value_internal", "external" AS "value_external",
  "internal" AS "at_internal", "external" AS "at_external",
  SUM(CASE WHEN label = 'Fail' THEN 1e0 ELSE 0 END) AS "n_Fail",
  SUM(CASE WHEN label = 'Pass' THEN 1e0 ELSE 0 END) AS "n_Pass",
  COUNT(*) AS n
FROM sqlmine_rows
GROUP BY "internal", "external";
SELECT * FROM sqlmine_points
ORDER BY "value_internal" ASC NULLS LAST, "value_external" ASC NULLS LAST LIMIT 200;
SELECT ERROR('A row has a new class or category. Train again.')
FROM sqlmine_points
WHERE "n_Fail" + "n_Pass" < n;

-- Scoring
WITH sqlmine_stored AS (
  -- This query contains the model's training data: 4 rows.
  SELECT * FROM (VALUES
    (1e0, 4e0, 1e0, 4e0, 1e0, 0e0, 1),
    (3e0, 4e0, 3e0, 4e0, 1e0, 0e0, 1),
    (7e0, 4e0, 7e0, 4e0, 0e0, 1e0, 1),
    (7e0, 7e0, 7e0, 7e0, 0e0, 1e0, 1)
  ) AS given(value_internal, value_external, at_internal, at_external, n_Fail, n_Pass, n)
), sqlmine_placed AS (
  -- The row as a point. A missing number is the training mean.
  SELECT "student", "internal", "external", "result",
    ROW_NUMBER() OVER () AS source_row,
    COALESCE(CAST("internal" AS DOUBLE), 4.5) AS at_internal,
    COALESCE(CAST("external" AS DOUBLE), 4.75) AS at_external
  FROM "students"
), sqlmine_votes AS (
  WITH sqlmine_distances AS (
    -- Measure the distance from each query to each stored point.
    SELECT queries.*, stored.n_Fail, stored.n_Pass,
      SQRT(POWER(queries.at_internal - stored.at_internal, 2)
        + POWER(queries.at_external - stored.at_external, 2)) AS distance
    FROM (SELECT *, ROW_NUMBER() OVER () AS point
      FROM (SELECT DISTINCT at_internal, at_external FROM sqlmine_placed) AS points) AS queries
    CROSS JOIN sqlmine_stored AS stored
  ), sqlmine_sorted AS (
    -- Sort by distance, and find the k-th. It is NULL for the rows that come before it.
    SELECT *, NTH_VALUE(distance, 3) OVER (PARTITION BY point ORDER BY distance ASC) AS kth_distance
    FROM sqlmine_distances
  )
  -- Keep the k nearest, with any that tie with the k-th, and count their votes.
  SELECT at_internal, at_external, SUM(n_Fail) AS votes_Fail, SUM(n_Pass) AS votes_Pass
  FROM sqlmine_sorted
  WHERE kth_distance IS NULL OR distance <= kth_distance * (1 + 1e-9)
  GROUP BY at_internal, at_external
), sqlmine_probabilities AS (
  -- The probability of each class.
  SELECT *,
    votes_Fail / (votes_Fail + votes_Pass) AS p_Fail,
    votes_Pass / (votes_Fail + votes_Pass) AS p_Pass
  FROM sqlmine_placed JOIN sqlmine_votes USING (at_internal, at_external)
)
SELECT "student", "internal", "external", "result",
  CASE WHEN p_Pass > p_Fail + 1e-10 THEN 'Pass' ELSE 'Fail' END AS prediction,
  GREATEST(p_Fail, p_Pass) AS probability
FROM sqlmine_probabilities
ORDER BY source_row ASC;
