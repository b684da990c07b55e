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
CREATE OR REPLACE TEMP TABLE sqlmine_moments AS
-- A row per numeric attribute and class: how many values are known, their mean and their variance.
SELECT label,
  UNNEST(['internal', 'external']) AS attribute,
  UNNEST([COUNT("internal"), COUNT("external")]) AS n,
  UNNEST([AVG("internal"), AVG("external")]) AS mean,
  UNNEST([VAR_POP("internal"), VAR_POP("external")]) AS variance
FROM sqlmine_rows
GROUP BY label
ORDER BY attribute ASC, label;
SELECT * FROM sqlmine_moments;
SELECT CASE WHEN checksum BETWEEN 16.6e0 AND 16.6e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the means no longer hold. Train again.') END AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("n"))), 0)
  + COALESCE(SUM(SQRT(ABS("mean"))), 0)
  + COALESCE(SUM(SQRT(ABS("variance"))), 0) AS checksum FROM sqlmine_moments) AS summed;

-- Step 3. Turn each row into numbers, and shuffle the rows
CREATE OR REPLACE TEMP TABLE sqlmine_shuffled AS
-- The rows in the order of their random keys. A table that is sorted by label would otherwise
-- teach one class at a time.
WITH vectors AS (
  -- Each number becomes z = (value - mean) / standard deviation. Categories and classes count from 1.
  SELECT
    label,
    ("internal" - 4.5) / 2.59808 AS "z_internal",
    ("external" - 4.75) / 1.29904 AS "z_external",
    LIST_POSITION(['Fail', 'Pass'], label) AS class_number
  FROM sqlmine_rows
), drawn AS (
  -- A random number for each row, from a hash of the seed and the row's contents.
  WITH hashed AS (
    SELECT
      *,
      CAST(HASH(HASH(0, "z_internal", "z_external", class_number)) >> 4 AS BIGINT) AS row_hash
    FROM vectors
  ), numbered AS (
    -- Numbering identical rows lets them draw different numbers.
    SELECT *, ROW_NUMBER() OVER (PARTITION BY row_hash ORDER BY row_hash ASC) AS copy_number
    FROM hashed
  )
  SELECT *, CAST(HASH(HASH(0, row_hash, copy_number)) >> 4 AS BIGINT) AS random_key
  FROM numbered
)
SELECT
  random_key,
  "z_internal", "z_external", class_number
FROM drawn
ORDER BY random_key ASC;
SELECT ERROR('A category or class is new to the lists above. Train again.')
FROM sqlmine_shuffled
WHERE class_number IS NULL;

-- Step 4. Take a sample of the shuffled rows
CREATE OR REPLACE TEMP TABLE sqlmine_sample AS
-- The first rows of a shuffled table are a random sample.
SELECT
  "z_internal", "z_external", class_number
FROM sqlmine_shuffled
ORDER BY random_key ASC
LIMIT 8000;
SELECT * FROM sqlmine_sample;
-- 4 distinct rows of the sample become the landmarks.
SELECT CASE WHEN checksum BETWEEN 12.3e0 AND 12.3e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the weights no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("z_internal"))), 0)
  + COALESCE(SUM(SQRT(ABS("z_external"))), 0)
  + COALESCE(SUM(SQRT(ABS("class_number"))), 0) AS checksum FROM sqlmine_sample) AS summed;

-- Step 5. Sum the hinge loss and its derivatives over each row's kernel with each landmark
-- This step needs a Python UDF, so its recorded result stands in for it.
-- -- Python receives the rows in Arrow batches. The running count makes one thread read them, in their stored order.
-- -- ROW_NUMBER() OVER () would not, since DuckDB can number the rows in parallel.
-- SELECT COUNT(SQLMINE_KERNEL_SUMS("z_internal", "z_external", class_number)) AS rows_read,
--   MAX(arrival) AS last_row
-- FROM (SELECT *, COUNT(*) OVER (ROWS UNBOUNDED PRECEDING) AS arrival FROM sqlmine_shuffled)
--   AS in_order
SELECT * FROM (VALUES
  (4, 4)
) AS given(rows_read, last_row);
-- margin = intercept + the sum over the landmarks of alpha * kernel(row, landmark), as in scoring.
-- Newton's method took 1 steps. Platt scaling then multiplies by 1.597.

-- Scoring
WITH sqlmine_stored AS (
  -- This query contains the model's training data: 4 rows.
  SELECT * FROM (VALUES
    (-1.35e0, -0.577e0, -0.772e0),
    (-0.577e0, -0.577e0, -1.13e0),
    (0.962e0, -0.577e0, 1.08e0),
    (0.962e0, 1.73e0, 0.82e0)
  ) AS given(axis_1, axis_2, alpha_1)
), sqlmine_vectors AS (
  -- Numbers in standard deviations from the mean, which a missing one takes.
  SELECT "student", "internal", "external", "result",
    ROW_NUMBER() OVER () AS source_row,
    COALESCE((CAST("internal" AS DOUBLE) - 4.5) / 2.59808, 0) AS z_internal,
    COALESCE((CAST("external" AS DOUBLE) - 4.75) / 1.29904, 0) AS z_external
  FROM "students"
), sqlmine_margins AS (
  -- Each row against each landmark.
  -- margin = intercept + the sum over the landmarks of alpha * kernel(row, landmark)
  WITH landmarks AS (
    SELECT "axis_1" AS z_internal, "axis_2" AS z_external, "alpha_1" AS "alpha_Pass"
    FROM sqlmine_stored
  ), pairs AS (
    SELECT
      queries.z_internal, queries.z_external, "alpha_Pass",
      (queries.z_internal - landmarks.z_internal) * (queries.z_internal - landmarks.z_internal)
        + (queries.z_external - landmarks.z_external) * (queries.z_external - landmarks.z_external)
          AS "squared_distance"
    FROM (SELECT * FROM (SELECT DISTINCT z_internal, z_external FROM sqlmine_vectors) AS points)
      AS queries
    CROSS JOIN landmarks
  ), kernels AS (
    SELECT *, EXP(-LEAST(0.5 * squared_distance, 100)) AS kernel FROM pairs
  )
  SELECT
    z_internal, z_external,
    0.501e0 + SUM("alpha_Pass" * kernel) AS margin_Pass
  FROM kernels
  GROUP BY
    z_internal, z_external
)
SELECT "student", "internal", "external", "result",
  CASE WHEN margin_Pass > 1e-10 THEN 'Pass' ELSE 'Fail' END AS prediction,
  1 / (1 + EXP(-LEAST(ABS(margin_Pass), 700))) AS probability
FROM sqlmine_vectors JOIN sqlmine_margins USING (z_internal, z_external)
ORDER BY source_row ASC;
