-- Step 1. Read the labelled rows
CREATE OR REPLACE TEMP VIEW sqlmine_rows AS
-- The rows to learn from: the chosen columns, and each row's class as `label`.
SELECT "Hava", "Sıcaklık", "Nem", "Rüzgar", "Tenis" AS label
FROM "tenis";
SELECT ERROR('A row has a missing value or a class that this SQL does not expect. Train again.')
FROM sqlmine_rows
WHERE "Hava" IS NULL OR "Sıcaklık" IS NULL OR "Nem" IS NULL OR "Rüzgar" IS NULL OR label IS NULL
  OR label NOT IN ('Evet', 'Hayır');

-- Step 2. Unpivot the categories
CREATE OR REPLACE TEMP TABLE sqlmine_category_cells AS
-- Each row becomes one row per attribute.
SELECT *,
  UNNEST(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar']) AS attribute,
  UNNEST(["Hava", "Sıcaklık", "Nem", "Rüzgar"]) AS value
FROM sqlmine_rows;

-- Step 3. Depth 0: count the classes, to merge categories
CREATE OR REPLACE TEMP TABLE sqlmine_counts_at_0 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT 1 AS node, attribute, value, label, CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), counts AS (
  -- Each attribute's table of values by classes. A number is counted by the interval that it lies in.
  SELECT node, LIST_POSITION(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar'], attribute) AS column_number,
    CAST(NULL AS INTEGER) AS number, value AS category, label, n
  FROM categories WHERE node IS NOT NULL
)
SELECT *
FROM counts
ORDER BY column_number ASC NULLS LAST, node ASC NULLS LAST, number ASC NULLS LAST,
  category ASC NULLS LAST, label ASC;
SELECT * FROM sqlmine_counts_at_0;
-- Python merges the most alike pair of groups while its p-value is above 0.05.
SELECT CASE WHEN checksum BETWEEN 79.2e0 AND 79.2e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the splits at depth 0 no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("node"))), 0)
  + COALESCE(SUM(SQRT(ABS("column_number"))), 0)
  + COALESCE(SUM(SQRT(ABS("number"))), 0)
  + COALESCE(SUM(SQRT(ABS("n"))), 0) AS checksum FROM sqlmine_counts_at_0) AS summed;

-- Step 4. Depth 0: test each attribute's groups
-- This step needs a Python UDF, so its recorded result stands in for it.
-- SELECT *, SQLMINE_CHI2_LOG_P(statistic, df) AS log_p
-- FROM (
--   WITH attributes AS (
--     SELECT * FROM (VALUES
--       (1, 1, 'Hava', '{Bulutlu} {Güneşli, Yağmurlu}', 1.1e0),
--       (1, 2, 'Sıcaklık', '{Ilık, Serin} {Sıcak}', 1.1e0),
--       (1, 3, 'Nem', '{Normal} {Yüksek}', 0e0),
--       (1, 4, 'Rüzgar', '{Hafif} {Kuvvetli}', 0e0)
--     ) AS given(at_node, column_number, name, members, log_multiplier)
--   ), merged AS (
--     -- The counts of the merged groups, each numbered in `value`.
--     SELECT * FROM (VALUES
--       (1, 1, 1, 'Evet', 4e0),
--       (1, 1, 2, 'Evet', 5e0),
--       (1, 1, 2, 'Hayır', 5e0),
--       (1, 2, 1, 'Evet', 7e0),
--       (1, 2, 1, 'Hayır', 3e0),
--       (1, 2, 2, 'Evet', 2e0),
--       (1, 2, 2, 'Hayır', 2e0),
--       (1, 3, 1, 'Evet', 6e0),
--       (1, 3, 1, 'Hayır', 1e0),
--       (1, 3, 2, 'Evet', 3e0),
--       (1, 3, 2, 'Hayır', 4e0),
--       (1, 4, 1, 'Evet', 6e0),
--       (1, 4, 1, 'Hayır', 2e0),
--       (1, 4, 2, 'Evet', 3e0),
--       (1, 4, 2, 'Hayır', 3e0)
--     ) AS given(node, attribute, value, label, n)
--   ), tests AS (
--     -- Pearson's chi-square of each attribute's table of values by classes.
--     --   statistic = sum over cells of (observed - expected)^2 / expected
--     -- An empty cell has no row here. It adds its expected count, which is what the other cells leave of n.
--     SELECT node, attribute,
--       SUM((n - expected) * (n - expected) / expected) + SUM(n) - SUM(expected) AS statistic,
--       CAST((COUNT(DISTINCT value) - 1) * (COUNT(DISTINCT label) - 1) AS DOUBLE) AS df
--     FROM (
--       -- What a cell would hold if the class did not depend on the value.
--       SELECT *,
--         SUM(n) OVER (PARTITION BY node, attribute, value)
--           / SUM(n) OVER (PARTITION BY node, attribute)
--           * SUM(n) OVER (PARTITION BY node, attribute, label) AS expected
--       FROM merged
--     ) AS cells
--     GROUP BY node, attribute
--   )
--   -- The p-value is multiplied by the number of ways to merge into so many groups (Bonferroni).
--   SELECT node, column_number, name AS attribute, members, log_multiplier, statistic, df
--   FROM tests JOIN attributes
--   ON attributes.at_node = tests.node AND attributes.column_number = tests.attribute
-- ) AS statistics
-- ORDER BY node ASC NULLS LAST, column_number ASC NULLS LAST
SELECT * FROM (VALUES
  (1, 1, 'Hava', '{Bulutlu} {Güneşli, Yağmurlu}', 1.1e0, 3.11e0, 1e0,
    -2.55e0),
  (1, 2, 'Sıcaklık', '{Ilık, Serin} {Sıcak}', 1.1e0, 0.498e0, 1e0,
    -0.733e0),
  (1, 3, 'Nem', '{Normal} {Yüksek}', 0e0, 2.8e0, 1e0, -2.36e0),
  (1, 4, 'Rüzgar', '{Hafif} {Kuvvetli}', 0e0, 0.933e0, 1e0, -1.1e0)
) AS given(node, column_number, attribute, members, log_multiplier, statistic, df, log_p);
-- No node splits further.

-- Scoring
SELECT *, 'Evet' AS prediction, 9.0 / 14 AS probability
FROM "tenis";
