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

-- Step 3. Depth 0: the gain ratio of each attribute
CREATE OR REPLACE TEMP TABLE sqlmine_depth_0 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT 1 AS node, attribute, value, label, CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), shares AS (
  -- Each row's share p of its group.
  SELECT *, n / SUM(n) OVER (PARTITION BY node, attribute, value) AS p FROM categories
), branches AS (
  -- Each value makes a branch. Its entropy says how mixed its classes are.
  SELECT node, attribute, value, SUM(n) AS n, -SUM(p * LOG2(p)) AS entropy
  FROM shares GROUP BY node, attribute, value
), node_shares AS (
  -- Each class's share p of the node, before it is split.
  SELECT node, SUM(n) / SUM(SUM(n)) OVER (PARTITION BY node) AS p
  FROM categories GROUP BY node, label
), nodes AS (
  SELECT node, -SUM(p * LOG2(p)) AS node_entropy FROM node_shares GROUP BY node
), branch_shares AS (
  -- Each row's share p of its group.
  SELECT *, n / SUM(n) OVER (PARTITION BY node, attribute) AS p FROM branches
), gains AS (
  -- gain = sum over the known branches of share(branch) * (entropy(known rows) - entropy(branch))
  -- Split information is the entropy of the branches' sizes, with the unknown rows as one more branch.
  SELECT node, attribute, SUM(n) AS size, SUM(p * (node_entropy - entropy)) AS gain,
    -SUM(p * LOG2(p)) AS split_information
  FROM branch_shares JOIN nodes USING (node)
  GROUP BY node, attribute
  -- An attribute is a candidate if two of its branches are large enough.
  HAVING COUNT(CASE WHEN n >= 2 - 1e-6 THEN value END) >= 2
), gain_ratios AS (
  -- Gain ratio = gain / split information, which holds back attributes with many values.
  SELECT *, gain / split_information AS gain_ratio,
    AVG(gain) OVER (PARTITION BY node) AS average_gain
  FROM gains
), compared AS (
  -- The best has the highest ratio among the attributes of about average gain or more.
  SELECT *, gain >= average_gain - 1e-3 AND gain_ratio > 1e-6 AND gain_ratio + 1e-6
    >= MAX(CASE WHEN gain >= average_gain - 1e-3 THEN gain_ratio END) OVER (PARTITION BY node)
      AS is_best
  FROM gain_ratios
), winners AS (
  -- Each node takes its best attribute. The earlier column wins a tie.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node ORDER BY is_best DESC,
    LIST_POSITION(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar'], attribute) ASC) = 1
      AND is_best IS TRUE AS chosen
  FROM compared
)
-- Every attribute's score and, for the chosen one, the classes in its branches.
SELECT winners.node, winners.attribute, gain, average_gain, split_information, gain_ratio, chosen,
  value, label, n
FROM winners LEFT JOIN categories AS counts ON counts.node = winners.node
  AND counts.attribute = CASE WHEN chosen THEN winners.attribute END
ORDER BY node ASC, attribute ASC, value ASC, label ASC;
SELECT * FROM sqlmine_depth_0;
-- Node 1 splits: Hava = Bulutlu is node 2; Hava = Güneşli is node 3; Hava = Yağmurlu is node 4.
-- The next steps have these splits written into them, so they must still be the ones chosen.
SELECT ERROR(CONCAT('Node ', MIN(node) OVER (), ' would now differ. Train again.')) FROM (
  SELECT DISTINCT node, attribute, value,
    COUNT(*) OVER in_branch > 1 AND SUM(n) OVER in_branch >= 3.999999 AS is_open
  FROM sqlmine_depth_0 WHERE chosen WINDOW in_branch AS (PARTITION BY node, value)
  UNION ALL VALUES (1, 'Hava', 'Bulutlu', FALSE), (1, 'Hava', 'Güneşli', TRUE),
    (1, 'Hava', 'Yağmurlu', TRUE)
) AS now_and_then GROUP BY node, attribute, value, is_open HAVING COUNT(*) = 1;
SELECT CASE WHEN checksum BETWEEN 8.29e0 AND 8.29e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the prunings below no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("n"))), 0) AS checksum FROM sqlmine_depth_0) AS summed;

-- Step 4. Depth 1: the gain ratio of each attribute
CREATE OR REPLACE TEMP TABLE sqlmine_depth_1 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT CASE WHEN "Hava" = 'Güneşli' THEN 3 WHEN "Hava" = 'Yağmurlu' THEN 4 END AS node, attribute,
    value, label, CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), shares AS (
  -- Each row's share p of its group.
  SELECT *, n / SUM(n) OVER (PARTITION BY node, attribute, value) AS p FROM categories
), branches AS (
  -- Each value makes a branch. Its entropy says how mixed its classes are.
  SELECT node, attribute, value, SUM(n) AS n, -SUM(p * LOG2(p)) AS entropy
  FROM shares GROUP BY node, attribute, value
), node_shares AS (
  -- Each class's share p of the node, before it is split.
  SELECT node, SUM(n) / SUM(SUM(n)) OVER (PARTITION BY node) AS p
  FROM categories GROUP BY node, label
), nodes AS (
  SELECT node, -SUM(p * LOG2(p)) AS node_entropy FROM node_shares GROUP BY node
), branch_shares AS (
  -- Each row's share p of its group.
  SELECT *, n / SUM(n) OVER (PARTITION BY node, attribute) AS p FROM branches
), gains AS (
  -- gain = sum over the known branches of share(branch) * (entropy(known rows) - entropy(branch))
  -- Split information is the entropy of the branches' sizes, with the unknown rows as one more branch.
  SELECT node, attribute, SUM(n) AS size, SUM(p * (node_entropy - entropy)) AS gain,
    -SUM(p * LOG2(p)) AS split_information
  FROM branch_shares JOIN nodes USING (node)
  GROUP BY node, attribute
  -- An attribute is a candidate if two of its branches are large enough.
  HAVING COUNT(CASE WHEN n >= 2 - 1e-6 THEN value END) >= 2
), gain_ratios AS (
  -- Gain ratio = gain / split information, which holds back attributes with many values.
  SELECT *, gain / split_information AS gain_ratio,
    AVG(gain) OVER (PARTITION BY node) AS average_gain
  FROM gains
), compared AS (
  -- The best has the highest ratio among the attributes of about average gain or more.
  SELECT *, gain >= average_gain - 1e-3 AND gain_ratio > 1e-6 AND gain_ratio + 1e-6
    >= MAX(CASE WHEN gain >= average_gain - 1e-3 THEN gain_ratio END) OVER (PARTITION BY node)
      AS is_best
  FROM gain_ratios
), winners AS (
  -- Each node takes its best attribute. The earlier column wins a tie.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node ORDER BY is_best DESC,
    LIST_POSITION(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar'], attribute) ASC) = 1
      AND is_best IS TRUE AS chosen
  FROM compared
)
-- Every attribute's score and, for the chosen one, the classes in its branches.
SELECT winners.node, winners.attribute, gain, average_gain, split_information, gain_ratio, chosen,
  value, label, n
FROM winners LEFT JOIN categories AS counts ON counts.node = winners.node
  AND counts.attribute = CASE WHEN chosen THEN winners.attribute END
ORDER BY node ASC, attribute ASC, value ASC, label ASC;
SELECT * FROM sqlmine_depth_1;
-- Node 3 splits: Nem = Normal is node 5; Nem = Yüksek is node 6.
-- Node 4 splits: Rüzgar = Hafif is node 7; Rüzgar = Kuvvetli is node 8.
-- The next steps have these splits written into them, so they must still be the ones chosen.
SELECT ERROR(CONCAT('Node ', MIN(node) OVER (), ' would now differ. Train again.')) FROM (
  SELECT DISTINCT node, attribute, value,
    COUNT(*) OVER in_branch > 1 AND SUM(n) OVER in_branch >= 3.999999 AS is_open
  FROM sqlmine_depth_1 WHERE chosen WINDOW in_branch AS (PARTITION BY node, value)
  UNION ALL VALUES (3, 'Nem', 'Normal', FALSE), (3, 'Nem', 'Yüksek', FALSE),
    (4, 'Rüzgar', 'Hafif', FALSE), (4, 'Rüzgar', 'Kuvvetli', FALSE)
) AS now_and_then GROUP BY node, attribute, value, is_open HAVING COUNT(*) = 1;
SELECT CASE WHEN checksum BETWEEN 6.29e0 AND 6.29e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the prunings below no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("n"))), 0) AS checksum FROM sqlmine_depth_1) AS summed;

-- Step 5. Send each node's rows through its heaviest branch
CREATE OR REPLACE TEMP TABLE sqlmine_raised AS
-- Subtree raising, on trial: the tree with each waiting node replaced by its heaviest branch.
-- A row per test at which rows stop, outcome and class.
WITH tests AS (
  SELECT * FROM (VALUES
    (1, 4, CAST(NULL AS DOUBLE))
  ) AS given(node, column_number, cut)
), placed AS (
  SELECT
    1 AS node,
    "Rüzgar", label
  FROM sqlmine_rows
), tested AS (
  SELECT
    placed.*,
    COALESCE(CASE column_number WHEN 4 THEN "Rüzgar" END, '?') AS outcome
  FROM placed
  JOIN tests ON tests.node = placed.node
)
SELECT node, outcome, '' AS shared_at, label AS label, COUNT(*) AS n
FROM tested
GROUP BY node, outcome, label
ORDER BY node ASC, outcome ASC, label ASC;
SELECT * FROM sqlmine_raised;
-- Pessimistic pruning takes the tree from 5 leaves to 5, and raises 0 subtrees.
SELECT CASE WHEN checksum BETWEEN 11.3e0 AND 11.3e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the prunings no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("node"))), 0) + COALESCE(SUM(SQRT(ABS("n"))), 0) AS checksum
  FROM sqlmine_raised) AS summed;

-- Scoring
WITH sqlmine_tree AS (
  -- The tree. It gives NULL where a row needs more than one leaf.
  SELECT "Gün", "Hava", "Sıcaklık", "Nem", "Rüzgar", "Tenis",
    CASE "Hava"
      WHEN 'Bulutlu' THEN 'Evet'
      WHEN 'Güneşli' THEN CASE "Nem" WHEN 'Normal' THEN 'Evet' ELSE 'Hayır' END
      WHEN 'Yağmurlu' THEN CASE "Rüzgar" WHEN 'Kuvvetli' THEN 'Hayır' ELSE 'Evet' END
    END AS leaf_label,
    CASE "Hava"
      WHEN 'Bulutlu' THEN 4.0 / 4
      WHEN 'Güneşli' THEN CASE "Nem" WHEN 'Normal' THEN 2.0 / 2 WHEN 'Yüksek' THEN 3.0 / 3
        ELSE 3.0 / 5 END
      WHEN 'Yağmurlu' THEN CASE "Rüzgar" WHEN 'Hafif' THEN 3.0 / 3 WHEN 'Kuvvetli' THEN 2.0 / 2
        ELSE 3.0 / 5 END
    END AS leaf_share
  FROM "tenis"
), sqlmine_mixed AS (
  -- A missing value goes down every branch, by the branch's share of the rows.
  SELECT *,
    CASE
      WHEN leaf_label IS NULL THEN CASE "Hava"
        WHEN 'Bulutlu' THEN 1.0
        WHEN 'Güneşli' THEN 0.0
        WHEN 'Yağmurlu' THEN 0.0
        ELSE 4.0 / 14
      END
      + CASE
        WHEN "Hava" = 'Güneşli' THEN 1
        WHEN "Hava" IN ('Bulutlu', 'Güneşli', 'Yağmurlu') THEN 0
        ELSE 5.0 / 14
      END * CASE "Nem" WHEN 'Normal' THEN 1.0 WHEN 'Yüksek' THEN 0.0 ELSE 2.0 / 5 END
      + CASE
        WHEN "Hava" = 'Yağmurlu' THEN 1
        WHEN "Hava" IN ('Bulutlu', 'Güneşli', 'Yağmurlu') THEN 0
        ELSE 5.0 / 14
      END * CASE "Rüzgar" WHEN 'Hafif' THEN 1.0 WHEN 'Kuvvetli' THEN 0.0 ELSE 3.0 / 5 END
    END AS mixed_Evet,
    CASE
      WHEN leaf_label IS NULL THEN CASE "Hava"
        WHEN 'Bulutlu' THEN 0.0
        WHEN 'Güneşli' THEN 0.0
        WHEN 'Yağmurlu' THEN 0.0
        ELSE 0.0 / 14
      END
      + CASE
        WHEN "Hava" = 'Güneşli' THEN 1
        WHEN "Hava" IN ('Bulutlu', 'Güneşli', 'Yağmurlu') THEN 0
        ELSE 5.0 / 14
      END * CASE "Nem" WHEN 'Normal' THEN 0.0 WHEN 'Yüksek' THEN 1.0 ELSE 3.0 / 5 END
      + CASE
        WHEN "Hava" = 'Yağmurlu' THEN 1
        WHEN "Hava" IN ('Bulutlu', 'Güneşli', 'Yağmurlu') THEN 0
        ELSE 5.0 / 14
      END * CASE "Rüzgar" WHEN 'Hafif' THEN 0.0 WHEN 'Kuvvetli' THEN 1.0 ELSE 2.0 / 5 END
    END AS mixed_Hayır
  FROM sqlmine_tree
)
SELECT "Gün", "Hava", "Sıcaklık", "Nem", "Rüzgar", "Tenis",
  COALESCE(
    leaf_label, CASE WHEN mixed_Hayır > mixed_Evet + 1e-10 THEN 'Hayır' ELSE 'Evet' END
  ) AS prediction,
  COALESCE(
    leaf_share,
    CASE WHEN mixed_Hayır > mixed_Evet + 1e-10 THEN mixed_Hayır ELSE mixed_Evet END
  ) AS probability
FROM sqlmine_mixed;
