-- Step 1. Read the labelled rows
CREATE OR REPLACE TEMP VIEW sqlmine_rows AS
-- The rows to learn from: the chosen columns, and each row's class as `label`.
SELECT "Hava", "Sıcaklık", "Nem", "Rüzgar", "Tenis" AS label
FROM "tenis";
SELECT ERROR('A row has a missing value or a class that this SQL does not expect. Train again.')
FROM sqlmine_rows
WHERE "Hava" IS NULL OR "Sıcaklık" IS NULL OR "Nem" IS NULL OR "Rüzgar" IS NULL OR label IS NULL
  OR label NOT IN ('Evet', 'Hayır');

-- Step 2. Start every row at the prior log-odds, and find its residual
CREATE OR REPLACE TEMP TABLE sqlmine_residuals AS
WITH margins AS (
  -- The log-odds so far.
  SELECT "code_Hava", "code_Sıcaklık", "code_Nem", "code_Rüzgar", label,
    -0.588e0 AS "margin_Hayır"
  FROM (
    SELECT
      CAST(COALESCE(LIST_POSITION(['Bulutlu', 'Güneşli', 'Yağmurlu'], "Hava"), 0) AS UTINYINT)
        AS "code_Hava",
      CAST(COALESCE(LIST_POSITION(['Ilık', 'Serin', 'Sıcak'], "Sıcaklık"), 0) AS UTINYINT)
        AS "code_Sıcaklık",
      CAST(COALESCE(LIST_POSITION(['Normal', 'Yüksek'], "Nem"), 0) AS UTINYINT) AS "code_Nem",
      CAST(COALESCE(LIST_POSITION(['Hafif', 'Kuvvetli'], "Rüzgar"), 0) AS UTINYINT)
        AS "code_Rüzgar",
      label
    FROM sqlmine_rows
  ) AS started
), probabilities AS (
  SELECT *,
    1 / (1 + EXP(-GREATEST(LEAST(0 - "margin_Hayır", 700), -700))) AS p_Evet,
    1 / (1 + EXP(-GREATEST(LEAST("margin_Hayır", 700), -700))) AS p_Hayır
  FROM margins
)
SELECT "code_Hava", "code_Sıcaklık", "code_Nem", "code_Rüzgar", label, "margin_Hayır", "p_Evet",
  "p_Hayır",
  CASE WHEN label = 'Hayır' THEN 1 ELSE 0 END - "p_Hayır" AS "residual_Hayır"
FROM probabilities;

-- Step 3. Depth 0: sum the residuals in each bin
CREATE OR REPLACE TEMP TABLE sqlmine_histogram AS
-- The rows and their residuals in each node, feature and bin.
SELECT node, feature, code, COUNT(*) AS "n", SUM("residual_Hayır") AS "residual_Hayır"
FROM (
  SELECT "residual_Hayır",
    0 AS node,
    UNNEST([1, 2, 3, 4]) AS feature,
    UNNEST(["code_Hava", "code_Sıcaklık", "code_Nem", "code_Rüzgar"]) AS code
  FROM sqlmine_residuals
) AS stacked
GROUP BY node, feature, code;
SELECT * FROM sqlmine_histogram;
SELECT CASE WHEN checksum BETWEEN 60.2e0 AND 60.2e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the splits no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("node"))), 0)
  + COALESCE(SUM(SQRT(ABS("feature"))), 0)
  + COALESCE(SUM(SQRT(ABS("code"))), 0)
  + COALESCE(SUM(SQRT(ABS("n"))), 0)
  + COALESCE(SUM(SQRT(ABS("residual_Hayır"))), 0) AS checksum FROM sqlmine_histogram) AS summed;

-- Step 4. Depth 1: sum the residuals in each bin
CREATE OR REPLACE TEMP TABLE sqlmine_histogram_2 AS
-- The rows and their residuals in each node, feature and bin.
SELECT node, feature, code, COUNT(*) AS "n", SUM("residual_Hayır") AS "residual_Hayır"
FROM (
  SELECT "residual_Hayır",
    CASE WHEN "code_Hava" IN (1) THEN 2 ELSE 1 END AS node,
    UNNEST([1, 2, 3, 4]) AS feature,
    UNNEST(["code_Hava", "code_Sıcaklık", "code_Nem", "code_Rüzgar"]) AS code
  FROM sqlmine_residuals
) AS stacked
GROUP BY node, feature, code;
SELECT * FROM sqlmine_histogram_2;
SELECT CASE WHEN checksum BETWEEN 113e0 AND 113e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the splits no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("node"))), 0)
  + COALESCE(SUM(SQRT(ABS("feature"))), 0)
  + COALESCE(SUM(SQRT(ABS("code"))), 0)
  + COALESCE(SUM(SQRT(ABS("n"))), 0)
  + COALESCE(SUM(SQRT(ABS("residual_Hayır"))), 0) AS checksum FROM sqlmine_histogram_2) AS summed;

-- Step 5. Sum the residuals in each leaf
CREATE OR REPLACE TEMP TABLE sqlmine_leaves AS
-- What each leaf needs for its Newton step. Held-out rows, if they are counted, are node -1.
--   leaf value = learning rate * residual / (hessian + l2)
-- In a symmetric tree, l2 pulls a leaf towards its parent's value instead of towards 0.
SELECT
  node,
  COUNT(*) AS "n",
  SUM(
    -LN(GREATEST(CASE label WHEN 'Evet' THEN "p_Evet" WHEN 'Hayır' THEN "p_Hayır" END, 1e-300))
  ) AS "loss",
  SUM("residual_Hayır") AS "residual_Hayır",
  SUM("p_Hayır" * (1 - "p_Hayır")) AS "hessian_Hayır"
FROM (
  SELECT *,
    CASE WHEN "code_Hava" IN (1) THEN 2 WHEN "code_Nem" IN (1) THEN 4 ELSE 3 END AS node
  FROM sqlmine_residuals
) AS placed
GROUP BY node
ORDER BY node ASC;
SELECT * FROM sqlmine_leaves;
SELECT CASE WHEN checksum BETWEEN 23.4e0 AND 23.4e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the leaf values no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("node"))), 0)
  + COALESCE(SUM(SQRT(ABS("n"))), 0)
  + COALESCE(SUM(SQRT(ABS("loss"))), 0)
  + COALESCE(SUM(SQRT(ABS("residual_Hayır"))), 0)
  + COALESCE(SUM(SQRT(ABS("hessian_Hayır"))), 0) AS checksum FROM sqlmine_leaves) AS summed;

-- Step 6. Add each leaf's value to its rows' log-odds, and find the new residuals
CREATE OR REPLACE TEMP TABLE sqlmine_residuals_2 AS
WITH margins AS (
  -- The log-odds so far.
  SELECT "code_Hava", "code_Sıcaklık", "code_Nem", "code_Rüzgar", label,
    "margin_Hayır"
      + CASE
        WHEN "code_Hava" IN (1) THEN -0.14894e0
        WHEN "code_Nem" IN (1) THEN -0.073159e0
        ELSE 0.20618e0
      END AS "margin_Hayır"
  FROM sqlmine_residuals
), probabilities AS (
  SELECT *,
    1 / (1 + EXP(-GREATEST(LEAST(0 - "margin_Hayır", 700), -700))) AS p_Evet,
    1 / (1 + EXP(-GREATEST(LEAST("margin_Hayır", 700), -700))) AS p_Hayır
  FROM margins
)
SELECT "code_Hava", "code_Sıcaklık", "code_Nem", "code_Rüzgar", label, "margin_Hayır", "p_Evet",
  "p_Hayır",
  CASE WHEN label = 'Hayır' THEN 1 ELSE 0 END - "p_Hayır" AS "residual_Hayır"
FROM probabilities;
-- That is the first round. The same queries grow each later tree, from the new residuals.

-- Scoring
WITH sqlmine_trees AS (
  -- The sum, over the trees, of the leaf's values.
  SELECT "Gün", "Hava", "Sıcaklık", "Nem", "Rüzgar", "Tenis",
    CASE
      WHEN "Hava" = 'Bulutlu' THEN -0.14894e0
      WHEN "Nem" = 'Normal' THEN -0.073159e0
      ELSE 0.20618e0
    END
    + CASE
      WHEN "Hava" = 'Bulutlu' THEN -0.13807e0
      WHEN "Nem" = 'Normal' THEN -0.066198e0
      ELSE 0.17876e0
    END AS sum_Hayır
  FROM "tenis"
), sqlmine_margins AS (
  -- The trees start from the prior log-odds.
  SELECT *, -0.588 + sum_Hayır AS margin_Hayır
  FROM sqlmine_trees
)
SELECT "Gün", "Hava", "Sıcaklık", "Nem", "Rüzgar", "Tenis",
  CASE WHEN margin_Hayır > 1e-10 THEN 'Hayır' ELSE 'Evet' END AS prediction,
  1 / (1 + EXP(-LEAST(ABS(margin_Hayır), 700))) AS probability
FROM sqlmine_margins;
