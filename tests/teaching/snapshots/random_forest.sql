-- Step 1. Read the labelled rows
CREATE OR REPLACE TEMP VIEW sqlmine_rows AS
-- The rows to learn from: the chosen columns, and each row's class as `label`.
SELECT "Hava", "Sıcaklık", "Nem", "Rüzgar", "Tenis" AS label
FROM "tenis";
SELECT ERROR('A row has a missing value or a class that this SQL does not expect. Train again.')
FROM sqlmine_rows
WHERE "Hava" IS NULL OR "Sıcaklık" IS NULL OR "Nem" IS NULL OR "Rüzgar" IS NULL OR label IS NULL
  OR label NOT IN ('Evet', 'Hayır');

-- Step 2. Give each row its codes and a random number
CREATE OR REPLACE TEMP TABLE sqlmine_coded AS
SELECT
  ROW_NUMBER() OVER () AS row_id,
  ["code_Hava", "code_Sıcaklık", "code_Nem", "code_Rüzgar"] AS row_values,
  label, random_key
FROM (
  -- A random number for each row, from a hash of the seed and the row's contents.
  WITH hashed AS (
    SELECT
      *,
      CAST(HASH(HASH(0, "code_Hava", "code_Sıcaklık", "code_Nem", "code_Rüzgar",
        label)) >> 4 AS BIGINT) AS row_hash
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
    ) AS coded
  ), numbered AS (
    -- Numbering identical rows lets them draw different numbers.
    SELECT *, ROW_NUMBER() OVER (PARTITION BY row_hash ORDER BY row_hash ASC) AS copy_number
    FROM hashed
  )
  SELECT *, CAST(HASH(HASH(0, row_hash, copy_number)) >> 4 AS BIGINT) AS random_key
  FROM numbered
) AS drawn;

-- Step 3. Draw each tree's bootstrap sample
CREATE OR REPLACE TEMP TABLE sqlmine_rows_0 AS
-- The bootstrap: each tree weighs a row by how often it drew it. About a third are never drawn.
SELECT node, row_id, copies AS weight
FROM (
  -- A draw with replacement takes a row k times with the chance EXP(-1) / k!.
  SELECT *,
    CASE WHEN luck < EXP(-1) THEN 0 WHEN luck < EXP(-1) * 2 THEN 1
      WHEN luck < EXP(-1) * 5 / 2 THEN 2 WHEN luck < EXP(-1) * 8 / 3 THEN 3
      WHEN luck < EXP(-1) * 65 / 24 THEN 4 ELSE 5 END AS copies
  FROM (
    SELECT *, (CAST(HASH(HASH(0, random_key, node)) >> 4 AS BIGINT) % 1048576 + 0.5e0) / 1048576
      AS luck
    FROM sqlmine_coded
    CROSS JOIN (SELECT UNNEST(GENERATE_SERIES(0, 2)) AS node) AS trees
  ) AS drawn
) AS counted
WHERE copies > 0;

-- Step 4. Depth 0: count the classes in each bin
CREATE OR REPLACE TEMP TABLE sqlmine_histogram AS
-- The weight of each class in each bin, for the features that each node has drawn at random.
WITH shuffled AS (
  SELECT node, feature,
    ROW_NUMBER() OVER (PARTITION BY node
      ORDER BY CAST(HASH(HASH(0, node, feature)) >> 4 AS BIGINT) ASC) AS place
  FROM (SELECT DISTINCT node FROM sqlmine_rows_0 AS placed) AS nodes
  CROSS JOIN (SELECT UNNEST(GENERATE_SERIES(1, 4)) AS feature) AS features
)
SELECT placed.node, feature, coded.row_values[feature] AS code, label,
  CAST(SUM(placed.weight) AS DOUBLE) AS n
FROM sqlmine_rows_0 AS placed
JOIN sqlmine_coded AS coded ON coded.row_id = placed.row_id
-- Every node has a match. LEFT keeps this join, which multiplies the rows, for last.
LEFT JOIN shuffled ON shuffled.node = placed.node AND place <= 2
GROUP BY placed.node, feature, coded.row_values[feature], label;
SELECT * FROM sqlmine_histogram;
SELECT CASE WHEN checksum BETWEEN 130e0 AND 130e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the splits no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("node"))), 0)
  + COALESCE(SUM(SQRT(ABS("feature"))), 0)
  + COALESCE(SUM(SQRT(ABS("code"))), 0)
  + COALESCE(SUM(SQRT(ABS("n"))), 0) AS checksum FROM sqlmine_histogram) AS summed;

-- Step 5. Send the rows down to depth 1
CREATE OR REPLACE TEMP TABLE sqlmine_rows_1 AS
-- Each row moves to a child of its node. A number goes high if its bin is above the cut, and a category
-- if `marks` has an x at its code. A child that is a leaf is NULL here, and its rows are done.
SELECT child AS node, row_id, weight
FROM (
  SELECT row_id, placed.weight,
    CASE
      WHEN coded.row_values[feature] = 0 THEN if_missing
      WHEN coded.row_values[feature] > cut THEN high_child
      WHEN SUBSTR(marks, coded.row_values[feature], 1) = 'x' THEN high_child
      ELSE low_child
    END AS child
  FROM sqlmine_rows_0 AS placed
  JOIN sqlmine_coded AS coded USING (row_id)
  JOIN (SELECT * FROM (VALUES
    (0, 4, CAST(NULL AS INTEGER), 3, 4, 3, '-x'),
    (1, 1, NULL, NULL, 6, 6, '-x-'),
    (2, 1, NULL, NULL, 8, NULL, '-x-')
  ) AS given(node, feature, cut, low_child, high_child, if_missing, marks)) AS splits USING (node)
) AS moved
WHERE child IS NOT NULL;

-- Step 6. Depth 1: count the classes in each bin
CREATE OR REPLACE TEMP TABLE sqlmine_histogram_2 AS
-- The weight of each class in each bin, for the features that each node has drawn at random.
WITH shuffled AS (
  SELECT node, feature,
    ROW_NUMBER() OVER (PARTITION BY node
      ORDER BY CAST(HASH(HASH(0, node, feature)) >> 4 AS BIGINT) ASC) AS place
  FROM (SELECT DISTINCT node FROM sqlmine_rows_1 AS placed) AS nodes
  CROSS JOIN (SELECT UNNEST(GENERATE_SERIES(1, 4)) AS feature) AS features
)
SELECT placed.node, feature, coded.row_values[feature] AS code, label,
  CAST(SUM(placed.weight) AS DOUBLE) AS n
FROM sqlmine_rows_1 AS placed
JOIN sqlmine_coded AS coded ON coded.row_id = placed.row_id
-- Every node has a match. LEFT keeps this join, which multiplies the rows, for last.
LEFT JOIN shuffled ON shuffled.node = placed.node AND place <= 2
GROUP BY placed.node, feature, coded.row_values[feature], label;
SELECT * FROM sqlmine_histogram_2;
-- The same two statements grow the deeper levels.
SELECT CASE WHEN checksum BETWEEN 150e0 AND 150e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the splits no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("node"))), 0)
  + COALESCE(SUM(SQRT(ABS("feature"))), 0)
  + COALESCE(SUM(SQRT(ABS("code"))), 0)
  + COALESCE(SUM(SQRT(ABS("n"))), 0) AS checksum FROM sqlmine_histogram_2) AS summed;

-- Scoring
WITH sqlmine_leaves AS (
  -- The leaf that the row reaches in each tree.
  SELECT "Gün", "Hava", "Sıcaklık", "Nem", "Rüzgar", "Tenis",
    CASE
      WHEN "Rüzgar" = 'Kuvvetli'
        THEN CASE WHEN "Hava" = 'Yağmurlu' THEN 1 WHEN "Sıcaklık" = 'Ilık' THEN 2 ELSE 3 END
      WHEN "Nem" = 'Yüksek' THEN CASE WHEN "Hava" = 'Bulutlu' THEN 4 ELSE 5 END
      ELSE 6
    END AS leaf_1,
    CASE WHEN "Hava" IN ('Bulutlu', 'Yağmurlu') THEN 1 WHEN "Nem" = 'Normal' THEN 2 ELSE 3 END
      AS leaf_2,
    CASE
      WHEN "Hava" = 'Güneşli' THEN CASE WHEN "Sıcaklık" = 'Serin' THEN 1 ELSE 2 END
      ELSE 3
    END AS leaf_3
  FROM "tenis"
), sqlmine_trees AS (
  -- The mean, over the trees, of the leaf's class shares.
  SELECT *,
    [0.0536e0, 0.304e0, 0.0536e0, 0.304e0, 0.0536e0, 0.304e0][leaf_1]
      + [0.304e0, 0.304e0, 0.0536e0][leaf_2]
      + [0.304e0, 0.0536e0, 0.304e0][leaf_3] AS votes_Evet,
    [0.28e0, 0.0298e0, 0.28e0, 0.0298e0, 0.28e0, 0.0298e0][leaf_1]
      + [0.0298e0, 0.0298e0, 0.28e0][leaf_2]
      + [0.0298e0, 0.28e0, 0.0298e0][leaf_3] AS votes_Hayır
  FROM sqlmine_leaves
), sqlmine_probabilities AS (
  -- The probability of each class.
  SELECT *,
    votes_Evet / (votes_Evet + votes_Hayır) AS p_Evet,
    votes_Hayır / (votes_Evet + votes_Hayır) AS p_Hayır
  FROM sqlmine_trees
)
SELECT "Gün", "Hava", "Sıcaklık", "Nem", "Rüzgar", "Tenis",
  CASE WHEN p_Hayır > p_Evet + 1e-10 THEN 'Hayır' ELSE 'Evet' END AS prediction,
  GREATEST(p_Evet, p_Hayır) AS probability
FROM sqlmine_probabilities;
