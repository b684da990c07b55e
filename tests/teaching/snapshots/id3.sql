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

-- Step 3. Depth 0: the information gain of each attribute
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
), gains AS (
  -- Information gain = entropy(node) - sum over branches of share(branch) * entropy(branch).
  SELECT node, attribute, MAX(node_entropy) - SUM(n * entropy) / SUM(n) AS gain
  FROM branches JOIN nodes USING (node) GROUP BY node, attribute HAVING COUNT(*) > 1
), winners AS (
  -- Each node takes its best attribute. The earlier column wins a tie.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node ORDER BY ROUND(gain * 1e12) DESC,
    LIST_POSITION(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar'], attribute) ASC) = 1 AS chosen
  FROM gains
)
-- Every attribute's score and, for the chosen one, the classes in its branches.
SELECT winners.node, winners.attribute, gain, chosen, value, label, n
FROM winners LEFT JOIN categories AS counts ON counts.node = winners.node
  AND counts.attribute = CASE WHEN chosen THEN winners.attribute END
ORDER BY node ASC, attribute ASC, value ASC, label ASC;
SELECT * FROM sqlmine_depth_0;
-- Node 1 splits: Hava = Bulutlu is node 2; Hava = Güneşli is node 3; Hava = Yağmurlu is node 4.
-- The next steps have these splits written into them, so they must still be the ones chosen.
SELECT ERROR(CONCAT('Node ', MIN(node) OVER (), ' would now differ. Train again.')) FROM (
  SELECT DISTINCT node, attribute, value, COUNT(*) OVER in_branch > 1 AS is_open
  FROM sqlmine_depth_0 WHERE chosen WINDOW in_branch AS (PARTITION BY node, value)
  UNION ALL VALUES (1, 'Hava', 'Bulutlu', FALSE), (1, 'Hava', 'Güneşli', TRUE),
    (1, 'Hava', 'Yağmurlu', TRUE)
) AS now_and_then GROUP BY node, attribute, value, is_open HAVING COUNT(*) = 1;

-- Step 4. Depth 1: the information gain of each attribute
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
), gains AS (
  -- Information gain = entropy(node) - sum over branches of share(branch) * entropy(branch).
  SELECT node, attribute, MAX(node_entropy) - SUM(n * entropy) / SUM(n) AS gain
  FROM branches JOIN nodes USING (node) GROUP BY node, attribute HAVING COUNT(*) > 1
), winners AS (
  -- Each node takes its best attribute. The earlier column wins a tie.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node ORDER BY ROUND(gain * 1e12) DESC,
    LIST_POSITION(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar'], attribute) ASC) = 1 AS chosen
  FROM gains
)
-- Every attribute's score and, for the chosen one, the classes in its branches.
SELECT winners.node, winners.attribute, gain, chosen, value, label, n
FROM winners LEFT JOIN categories AS counts ON counts.node = winners.node
  AND counts.attribute = CASE WHEN chosen THEN winners.attribute END
ORDER BY node ASC, attribute ASC, value ASC, label ASC;
SELECT * FROM sqlmine_depth_1;
-- Node 3 splits: Nem = Normal is node 5; Nem = Yüksek is node 6.
-- Node 4 splits: Rüzgar = Hafif is node 7; Rüzgar = Kuvvetli is node 8.
-- The next steps have these splits written into them, so they must still be the ones chosen.
SELECT ERROR(CONCAT('Node ', MIN(node) OVER (), ' would now differ. Train again.')) FROM (
  SELECT DISTINCT node, attribute, value, COUNT(*) OVER in_branch > 1 AS is_open
  FROM sqlmine_depth_1 WHERE chosen WINDOW in_branch AS (PARTITION BY node, value)
  UNION ALL VALUES (3, 'Nem', 'Normal', FALSE), (3, 'Nem', 'Yüksek', FALSE),
    (4, 'Rüzgar', 'Hafif', FALSE), (4, 'Rüzgar', 'Kuvvetli', FALSE)
) AS now_and_then GROUP BY node, attribute, value, is_open HAVING COUNT(*) = 1;

-- Scoring
SELECT *,
  CASE "Hava"
    WHEN 'Güneşli' THEN CASE "Nem" WHEN 'Normal' THEN 'Evet' ELSE 'Hayır' END
    WHEN 'Yağmurlu' THEN CASE "Rüzgar" WHEN 'Kuvvetli' THEN 'Hayır' ELSE 'Evet' END
    ELSE 'Evet'
  END AS prediction,
  CASE "Hava"
    WHEN 'Bulutlu' THEN 4.0 / 4
    WHEN 'Güneşli' THEN CASE "Nem" WHEN 'Normal' THEN 2.0 / 2 WHEN 'Yüksek' THEN 3.0 / 3
      ELSE 3.0 / 5 END
    WHEN 'Yağmurlu' THEN CASE "Rüzgar" WHEN 'Hafif' THEN 3.0 / 3 WHEN 'Kuvvetli' THEN 2.0 / 2
      ELSE 3.0 / 5 END
    ELSE 9.0 / 14
  END AS probability
FROM "tenis";
