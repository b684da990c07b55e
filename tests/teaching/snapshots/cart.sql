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

-- Step 3. Depth 0: the best cut of each attribute, by Gini
CREATE OR REPLACE TEMP TABLE sqlmine_depth_0 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT 1 AS node, attribute, value, label, CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), places AS (
  -- The categories in order of one class's share. With two classes, the best of all subsets is a cut in this order.
  SELECT node, attribute, value, ROW_NUMBER() OVER (PARTITION BY node, attribute ORDER BY
    ROUND(1e12 * SUM(CASE WHEN label = 'Evet' THEN n ELSE 0 END) / SUM(n)) DESC, value ASC
  ) AS place FROM categories GROUP BY node, attribute, value
), ordered AS (
  -- A category's place is its rank.
  SELECT * FROM categories LEFT JOIN places USING (node, attribute, value)
), classes AS (
  -- The rows to be cut: `total` of each class, and `size` in all.
  SELECT node, attribute, label, SUM(n) AS total,
    SUM(SUM(n)) OVER (PARTITION BY node, attribute) AS size
  FROM ordered GROUP BY node, attribute, label
), sides AS (
  -- A cut after each place. Running sums give the rows on its low side: in all, and of each class.
  SELECT *, SUM(n_here) OVER so_far AS low, SUM(COALESCE(n, 0)) OVER so_far AS n_low
  FROM (SELECT node, attribute, place, SUM(n) AS n_here FROM ordered
    GROUP BY node, attribute, place) AS steps
  JOIN classes USING (node, attribute) LEFT JOIN ordered USING (node, attribute, place, label)
  WINDOW so_far AS (PARTITION BY node, attribute, label ORDER BY place ASC)
), side_shares AS (
  -- Each class's share of the node, of the low side and of the high side.
  SELECT *, total / size AS p, n_low / low AS p_low, (total - n_low) / (size - low) AS p_high
  FROM sides WHERE low < size
), cuts AS (
  -- gain = impurity(node) - share(low) * impurity(low) - share(high) * impurity(high)
  SELECT node, attribute, place AS cut,
    1 - SUM(p * p) - SUM(n_low) / SUM(total) * (1 - SUM(p_low * p_low))
    - SUM(total - n_low) / SUM(total) * (1 - SUM(p_high * p_high)) AS gain
  FROM side_shares GROUP BY node, attribute, place
), ranked AS (
  -- Each attribute's cuts, the best first. The lowest cut wins a tie.
  -- With the keys in one pair of brackets, DuckDB finds the first without sorting.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node, attribute
    ORDER BY (-ROUND(gain * 1e12), cut) ASC) AS cut_rank FROM cuts
), winners AS (
  -- Each node takes its best attribute. The earlier column wins a tie.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node ORDER BY ROUND(gain * 1e12) DESC,
    LIST_POSITION(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar'], attribute) ASC) = 1 AS chosen
  FROM ranked WHERE cut_rank = 1
)
-- Every attribute's score and, for the chosen one, the classes in its branches.
SELECT winners.node, winners.attribute, gain, chosen,
  CASE WHEN place > cut THEN 'high' WHEN place <= cut THEN 'low' END AS branch, value, label, n
FROM winners LEFT JOIN ordered AS counts ON counts.node = winners.node
  AND counts.attribute = CASE WHEN chosen THEN winners.attribute END
ORDER BY node ASC, attribute ASC, branch ASC, value ASC, label ASC;
SELECT * FROM sqlmine_depth_0;
-- Node 1 splits: Hava = Bulutlu is node 2; Hava in {Güneşli, Yağmurlu} is node 3.
-- The next steps have these splits written into them, so they must still be the ones chosen.
SELECT ERROR(CONCAT('Node ', MIN(node) OVER (), ' would now differ. Train again.')) FROM (
  SELECT DISTINCT node, attribute, branch, value,
    MIN(label) OVER in_branch <> MAX(label) OVER in_branch AS is_open
  FROM sqlmine_depth_0 WHERE chosen WINDOW in_branch AS (PARTITION BY node, branch)
  UNION ALL VALUES (1, 'Hava', 'high', 'Güneşli', TRUE), (1, 'Hava', 'high', 'Yağmurlu', TRUE),
    (1, 'Hava', 'low', 'Bulutlu', FALSE)
) AS now_and_then GROUP BY node, attribute, branch, value, is_open HAVING COUNT(*) = 1;

-- Step 4. Depth 1: the best cut of each attribute, by Gini
CREATE OR REPLACE TEMP TABLE sqlmine_depth_1 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT CASE WHEN "Hava" IN ('Güneşli', 'Yağmurlu') THEN 3 END AS node, attribute, value, label,
    CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), places AS (
  -- The categories in order of one class's share. With two classes, the best of all subsets is a cut in this order.
  SELECT node, attribute, value, ROW_NUMBER() OVER (PARTITION BY node, attribute ORDER BY
    ROUND(1e12 * SUM(CASE WHEN label = 'Evet' THEN n ELSE 0 END) / SUM(n)) DESC, value ASC
  ) AS place FROM categories GROUP BY node, attribute, value
), ordered AS (
  -- A category's place is its rank.
  SELECT * FROM categories LEFT JOIN places USING (node, attribute, value)
), classes AS (
  -- The rows to be cut: `total` of each class, and `size` in all.
  SELECT node, attribute, label, SUM(n) AS total,
    SUM(SUM(n)) OVER (PARTITION BY node, attribute) AS size
  FROM ordered GROUP BY node, attribute, label
), sides AS (
  -- A cut after each place. Running sums give the rows on its low side: in all, and of each class.
  SELECT *, SUM(n_here) OVER so_far AS low, SUM(COALESCE(n, 0)) OVER so_far AS n_low
  FROM (SELECT node, attribute, place, SUM(n) AS n_here FROM ordered
    GROUP BY node, attribute, place) AS steps
  JOIN classes USING (node, attribute) LEFT JOIN ordered USING (node, attribute, place, label)
  WINDOW so_far AS (PARTITION BY node, attribute, label ORDER BY place ASC)
), side_shares AS (
  -- Each class's share of the node, of the low side and of the high side.
  SELECT *, total / size AS p, n_low / low AS p_low, (total - n_low) / (size - low) AS p_high
  FROM sides WHERE low < size
), cuts AS (
  -- gain = impurity(node) - share(low) * impurity(low) - share(high) * impurity(high)
  SELECT node, attribute, place AS cut,
    1 - SUM(p * p) - SUM(n_low) / SUM(total) * (1 - SUM(p_low * p_low))
    - SUM(total - n_low) / SUM(total) * (1 - SUM(p_high * p_high)) AS gain
  FROM side_shares GROUP BY node, attribute, place
), ranked AS (
  -- Each attribute's cuts, the best first. The lowest cut wins a tie.
  -- With the keys in one pair of brackets, DuckDB finds the first without sorting.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node, attribute
    ORDER BY (-ROUND(gain * 1e12), cut) ASC) AS cut_rank FROM cuts
), winners AS (
  -- Each node takes its best attribute. The earlier column wins a tie.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node ORDER BY ROUND(gain * 1e12) DESC,
    LIST_POSITION(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar'], attribute) ASC) = 1 AS chosen
  FROM ranked WHERE cut_rank = 1
)
-- Every attribute's score and, for the chosen one, the classes in its branches.
SELECT winners.node, winners.attribute, gain, chosen,
  CASE WHEN place > cut THEN 'high' WHEN place <= cut THEN 'low' END AS branch, value, label, n
FROM winners LEFT JOIN ordered AS counts ON counts.node = winners.node
  AND counts.attribute = CASE WHEN chosen THEN winners.attribute END
ORDER BY node ASC, attribute ASC, branch ASC, value ASC, label ASC;
SELECT * FROM sqlmine_depth_1;
-- Node 3 splits: Nem = Normal is node 4; Nem = Yüksek is node 5.
-- The next steps have these splits written into them, so they must still be the ones chosen.
SELECT ERROR(CONCAT('Node ', MIN(node) OVER (), ' would now differ. Train again.')) FROM (
  SELECT DISTINCT node, attribute, branch, value,
    MIN(label) OVER in_branch <> MAX(label) OVER in_branch AS is_open
  FROM sqlmine_depth_1 WHERE chosen WINDOW in_branch AS (PARTITION BY node, branch)
  UNION ALL VALUES (3, 'Nem', 'high', 'Yüksek', TRUE), (3, 'Nem', 'low', 'Normal', TRUE)
) AS now_and_then GROUP BY node, attribute, branch, value, is_open HAVING COUNT(*) = 1;

-- Step 5. Depth 2: the best cut of each attribute, by Gini
CREATE OR REPLACE TEMP TABLE sqlmine_depth_2 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT CASE
      WHEN "Hava" IN ('Güneşli', 'Yağmurlu') THEN CASE WHEN "Nem" = 'Yüksek' THEN 5 ELSE 4 END
    END AS node,
    attribute, value, label, CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), places AS (
  -- The categories in order of one class's share. With two classes, the best of all subsets is a cut in this order.
  SELECT node, attribute, value, ROW_NUMBER() OVER (PARTITION BY node, attribute ORDER BY
    ROUND(1e12 * SUM(CASE WHEN label = 'Evet' THEN n ELSE 0 END) / SUM(n)) DESC, value ASC
  ) AS place FROM categories GROUP BY node, attribute, value
), ordered AS (
  -- A category's place is its rank.
  SELECT * FROM categories LEFT JOIN places USING (node, attribute, value)
), classes AS (
  -- The rows to be cut: `total` of each class, and `size` in all.
  SELECT node, attribute, label, SUM(n) AS total,
    SUM(SUM(n)) OVER (PARTITION BY node, attribute) AS size
  FROM ordered GROUP BY node, attribute, label
), sides AS (
  -- A cut after each place. Running sums give the rows on its low side: in all, and of each class.
  SELECT *, SUM(n_here) OVER so_far AS low, SUM(COALESCE(n, 0)) OVER so_far AS n_low
  FROM (SELECT node, attribute, place, SUM(n) AS n_here FROM ordered
    GROUP BY node, attribute, place) AS steps
  JOIN classes USING (node, attribute) LEFT JOIN ordered USING (node, attribute, place, label)
  WINDOW so_far AS (PARTITION BY node, attribute, label ORDER BY place ASC)
), side_shares AS (
  -- Each class's share of the node, of the low side and of the high side.
  SELECT *, total / size AS p, n_low / low AS p_low, (total - n_low) / (size - low) AS p_high
  FROM sides WHERE low < size
), cuts AS (
  -- gain = impurity(node) - share(low) * impurity(low) - share(high) * impurity(high)
  SELECT node, attribute, place AS cut,
    1 - SUM(p * p) - SUM(n_low) / SUM(total) * (1 - SUM(p_low * p_low))
    - SUM(total - n_low) / SUM(total) * (1 - SUM(p_high * p_high)) AS gain
  FROM side_shares GROUP BY node, attribute, place
), ranked AS (
  -- Each attribute's cuts, the best first. The lowest cut wins a tie.
  -- With the keys in one pair of brackets, DuckDB finds the first without sorting.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node, attribute
    ORDER BY (-ROUND(gain * 1e12), cut) ASC) AS cut_rank FROM cuts
), winners AS (
  -- Each node takes its best attribute. The earlier column wins a tie.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node ORDER BY ROUND(gain * 1e12) DESC,
    LIST_POSITION(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar'], attribute) ASC) = 1 AS chosen
  FROM ranked WHERE cut_rank = 1
)
-- Every attribute's score and, for the chosen one, the classes in its branches.
SELECT winners.node, winners.attribute, gain, chosen,
  CASE WHEN place > cut THEN 'high' WHEN place <= cut THEN 'low' END AS branch, value, label, n
FROM winners LEFT JOIN ordered AS counts ON counts.node = winners.node
  AND counts.attribute = CASE WHEN chosen THEN winners.attribute END
ORDER BY node ASC, attribute ASC, branch ASC, value ASC, label ASC;
SELECT * FROM sqlmine_depth_2;
-- Node 4 splits: Rüzgar = Hafif is node 6; Rüzgar = Kuvvetli is node 7.
-- Node 5 splits: Hava = Yağmurlu is node 8; Hava = Güneşli is node 9.
-- The next steps have these splits written into them, so they must still be the ones chosen.
SELECT ERROR(CONCAT('Node ', MIN(node) OVER (), ' would now differ. Train again.')) FROM (
  SELECT DISTINCT node, attribute, branch, value,
    MIN(label) OVER in_branch <> MAX(label) OVER in_branch AS is_open
  FROM sqlmine_depth_2 WHERE chosen WINDOW in_branch AS (PARTITION BY node, branch)
  UNION ALL VALUES (4, 'Rüzgar', 'high', 'Kuvvetli', TRUE), (4, 'Rüzgar', 'low', 'Hafif', FALSE),
    (5, 'Hava', 'high', 'Güneşli', FALSE), (5, 'Hava', 'low', 'Yağmurlu', TRUE)
) AS now_and_then GROUP BY node, attribute, branch, value, is_open HAVING COUNT(*) = 1;

-- Step 6. Depth 3: the best cut of each attribute, by Gini
CREATE OR REPLACE TEMP TABLE sqlmine_depth_3 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT CASE
      WHEN "Hava" IN ('Güneşli', 'Yağmurlu') THEN CASE
        WHEN "Nem" = 'Normal' AND "Rüzgar" = 'Kuvvetli' THEN 7
        WHEN "Nem" = 'Yüksek' AND "Hava" = 'Yağmurlu' THEN 8
      END
    END AS node,
    attribute, value, label, CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), places AS (
  -- The categories in order of one class's share. With two classes, the best of all subsets is a cut in this order.
  SELECT node, attribute, value, ROW_NUMBER() OVER (PARTITION BY node, attribute ORDER BY
    ROUND(1e12 * SUM(CASE WHEN label = 'Evet' THEN n ELSE 0 END) / SUM(n)) DESC, value ASC
  ) AS place FROM categories GROUP BY node, attribute, value
), ordered AS (
  -- A category's place is its rank.
  SELECT * FROM categories LEFT JOIN places USING (node, attribute, value)
), classes AS (
  -- The rows to be cut: `total` of each class, and `size` in all.
  SELECT node, attribute, label, SUM(n) AS total,
    SUM(SUM(n)) OVER (PARTITION BY node, attribute) AS size
  FROM ordered GROUP BY node, attribute, label
), sides AS (
  -- A cut after each place. Running sums give the rows on its low side: in all, and of each class.
  SELECT *, SUM(n_here) OVER so_far AS low, SUM(COALESCE(n, 0)) OVER so_far AS n_low
  FROM (SELECT node, attribute, place, SUM(n) AS n_here FROM ordered
    GROUP BY node, attribute, place) AS steps
  JOIN classes USING (node, attribute) LEFT JOIN ordered USING (node, attribute, place, label)
  WINDOW so_far AS (PARTITION BY node, attribute, label ORDER BY place ASC)
), side_shares AS (
  -- Each class's share of the node, of the low side and of the high side.
  SELECT *, total / size AS p, n_low / low AS p_low, (total - n_low) / (size - low) AS p_high
  FROM sides WHERE low < size
), cuts AS (
  -- gain = impurity(node) - share(low) * impurity(low) - share(high) * impurity(high)
  SELECT node, attribute, place AS cut,
    1 - SUM(p * p) - SUM(n_low) / SUM(total) * (1 - SUM(p_low * p_low))
    - SUM(total - n_low) / SUM(total) * (1 - SUM(p_high * p_high)) AS gain
  FROM side_shares GROUP BY node, attribute, place
), ranked AS (
  -- Each attribute's cuts, the best first. The lowest cut wins a tie.
  -- With the keys in one pair of brackets, DuckDB finds the first without sorting.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node, attribute
    ORDER BY (-ROUND(gain * 1e12), cut) ASC) AS cut_rank FROM cuts
), winners AS (
  -- Each node takes its best attribute. The earlier column wins a tie.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node ORDER BY ROUND(gain * 1e12) DESC,
    LIST_POSITION(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar'], attribute) ASC) = 1 AS chosen
  FROM ranked WHERE cut_rank = 1
)
-- Every attribute's score and, for the chosen one, the classes in its branches.
SELECT winners.node, winners.attribute, gain, chosen,
  CASE WHEN place > cut THEN 'high' WHEN place <= cut THEN 'low' END AS branch, value, label, n
FROM winners LEFT JOIN ordered AS counts ON counts.node = winners.node
  AND counts.attribute = CASE WHEN chosen THEN winners.attribute END
ORDER BY node ASC, attribute ASC, branch ASC, value ASC, label ASC;
SELECT * FROM sqlmine_depth_3;
-- Node 7 splits: Hava = Güneşli is node 10; Hava = Yağmurlu is node 11.
-- Node 8 splits: Rüzgar = Hafif is node 12; Rüzgar = Kuvvetli is node 13.
-- The next steps have these splits written into them, so they must still be the ones chosen.
SELECT ERROR(CONCAT('Node ', MIN(node) OVER (), ' would now differ. Train again.')) FROM (
  SELECT DISTINCT node, attribute, branch, value,
    MIN(label) OVER in_branch <> MAX(label) OVER in_branch AS is_open
  FROM sqlmine_depth_3 WHERE chosen WINDOW in_branch AS (PARTITION BY node, branch)
  UNION ALL VALUES (7, 'Hava', 'high', 'Yağmurlu', FALSE), (7, 'Hava', 'low', 'Güneşli', FALSE),
    (8, 'Rüzgar', 'high', 'Kuvvetli', FALSE), (8, 'Rüzgar', 'low', 'Hafif', FALSE)
) AS now_and_then GROUP BY node, attribute, branch, value, is_open HAVING COUNT(*) = 1;

-- Scoring
SELECT *,
  CASE "Hava"
    WHEN 'Bulutlu' THEN 'Evet'
    ELSE CASE "Nem"
      WHEN 'Yüksek' THEN CASE "Hava"
        WHEN 'Yağmurlu' THEN CASE "Rüzgar" WHEN 'Kuvvetli' THEN 'Hayır' ELSE 'Evet' END
        ELSE 'Hayır'
      END
      ELSE CASE "Rüzgar"
        WHEN 'Kuvvetli' THEN CASE "Hava" WHEN 'Yağmurlu' THEN 'Hayır' ELSE 'Evet' END
        ELSE 'Evet'
      END
    END
  END AS prediction,
  CASE "Hava"
    WHEN 'Bulutlu' THEN 4.0 / 4
    ELSE CASE "Nem"
      WHEN 'Yüksek' THEN CASE "Hava"
        WHEN 'Yağmurlu' THEN CASE "Rüzgar" WHEN 'Kuvvetli' THEN 1.0 / 1 ELSE 1.0 / 1 END
        ELSE 3.0 / 3
      END
      ELSE CASE "Rüzgar"
        WHEN 'Kuvvetli' THEN CASE "Hava" WHEN 'Yağmurlu' THEN 1.0 / 1 ELSE 1.0 / 1 END
        ELSE 3.0 / 3
      END
    END
  END AS probability
FROM "tenis";
