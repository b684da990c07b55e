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
LIMIT 20000;
SELECT * FROM sqlmine_sample;
SELECT CASE WHEN checksum BETWEEN 12.3e0 AND 12.3e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the weights no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("z_internal"))), 0)
  + COALESCE(SUM(SQRT(ABS("z_external"))), 0)
  + COALESCE(SUM(SQRT(ABS("class_number"))), 0) AS checksum FROM sqlmine_sample) AS summed;

-- Step 5. One epoch: backpropagate each batch of rows, and update the weights
-- This step needs a Python UDF, so its recorded result stands in for it.
-- -- Python receives the rows in Arrow batches. The running count makes one thread read them, in their stored order.
-- -- ROW_NUMBER() OVER () would not, since DuckDB can number the rows in parallel.
-- SELECT COUNT(SQLMINE_BACKPROPAGATE("z_internal", "z_external", class_number)) AS rows_read,
--   MAX(arrival) AS last_row
-- FROM (SELECT *, COUNT(*) OVER (ROWS UNBOUNDED PRECEDING) AS arrival FROM sqlmine_shuffled)
--   AS in_order
SELECT * FROM (VALUES
  (4, 4)
) AS given(rows_read, last_row);
-- Forward: unit = max(0, bias + the sum of weight * the layer below).
-- Backward: the output's error is p - y, and an active unit's is the sum of weight * the errors above it.
-- A weight's gradient is its input * the error at its unit, and Adam steps against it.
-- There were 264 epochs, with a weight decay of 0.5. The weights with the lowest loss are kept.

-- Scoring
WITH sqlmine_vectors AS (
  -- Numbers in standard deviations from the mean, which a missing one takes.
  SELECT "student", "internal", "external", "result",
    COALESCE((CAST("internal" AS DOUBLE) - 4.5) / 2.59808, 0) AS z_internal,
    COALESCE((CAST("external" AS DOUBLE) - 4.75) / 1.29904, 0) AS z_external
  FROM "students"
), sqlmine_margins AS (
  -- Each unit is max(0, a weighted sum of the layer below).
  -- The output layer.
  SELECT *,
    -1.887843e0
      - 0.000213 * GREATEST(0, -0.317441 + 7e-06 * z_internal + 0.000535 * z_external)
      + 1.326458 * GREATEST(0, 1.456493e0 + 1.160515 * z_internal + 0.392914 * z_external)
        AS margin_Pass
  FROM sqlmine_vectors
)
SELECT "student", "internal", "external", "result",
  CASE WHEN margin_Pass > 1e-10 THEN 'Pass' ELSE 'Fail' END AS prediction,
  1 / (1 + EXP(-LEAST(ABS(margin_Pass), 700))) AS probability
FROM sqlmine_margins;
