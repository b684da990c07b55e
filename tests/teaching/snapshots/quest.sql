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

-- Step 3. Depth 0: test each attribute
CREATE OR REPLACE TEMP TABLE sqlmine_tests_0 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT 1 AS node, attribute, value, label, CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), known_categories AS (
  -- The known values of the attributes that can leave enough rows on each side.
  SELECT * FROM categories JOIN (
    SELECT node, attribute
    FROM (SELECT node, attribute, SUM(n) AS n FROM categories GROUP BY node, attribute, value)
      AS sizes
    GROUP BY node, attribute HAVING COUNT(*) > 1
  ) AS splittable USING (node, attribute)
  WHERE value IS NOT NULL
), chi_squares AS (
  -- Pearson's chi-square of each attribute's table of values by classes.
  --   statistic = sum over cells of (observed - expected)^2 / expected
  -- An empty cell has no row here. It adds its expected count, which is what the other cells leave of n.
  SELECT node, attribute,
    SUM((n - expected) * (n - expected) / expected) + SUM(n) - SUM(expected) AS statistic,
    CAST((COUNT(DISTINCT value) - 1) * (COUNT(DISTINCT label) - 1) AS DOUBLE) AS df
  FROM (
    -- What a cell would hold if the class did not depend on the value.
    SELECT *,
      SUM(n) OVER (PARTITION BY node, attribute, value) / SUM(n) OVER (PARTITION BY node, attribute)
        * SUM(n) OVER (PARTITION BY node, attribute, label) AS expected
    FROM known_categories
  ) AS cells
  GROUP BY node, attribute
), tests AS (
  -- Each chi-square, and beside it the counts, which give the order of the categories.
  SELECT node, attribute, 'chi-square' AS test, statistic, df, 0 AS df_within, value, label, n
  FROM chi_squares JOIN known_categories USING (node, attribute)
)
SELECT node, tests.attribute, test, statistic, df, df_within, value, label, n
FROM tests
ORDER BY node ASC NULLS LAST, test ASC NULLS LAST,
  LIST_POSITION(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar'], attribute) ASC NULLS LAST,
  value ASC NULLS LAST, label ASC;
SELECT * FROM sqlmine_tests_0;
-- Each node takes the smallest p-value. Levene's counts only if no other is small.
SELECT CASE WHEN checksum BETWEEN 98.8e0 AND 98.8e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the splits at depth 0 no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("node"))), 0)
  + COALESCE(SUM(SQRT(ABS("statistic"))), 0)
  + COALESCE(SUM(SQRT(ABS("df"))), 0)
  + COALESCE(SUM(SQRT(ABS("df_within"))), 0)
  + COALESCE(SUM(SQRT(ABS("n"))), 0) AS checksum FROM sqlmine_tests_0) AS summed;

-- Step 4. Depth 0: the rows on each side of the discriminant's cut
CREATE OR REPLACE TEMP TABLE sqlmine_depth_0 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT 1 AS node, attribute, value, label, CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), wanted AS (
  SELECT * FROM (VALUES
    (1, 'Nem', 1.5e0)
  ) AS given(node, attribute, wanted_cut)
), places AS (
  -- CRIMCOORD puts the categories on the axis that best separates the classes.
  SELECT * FROM (VALUES
    (1, 'Nem', 'Normal', 1),
    (1, 'Nem', 'Yüksek', 2)
  ) AS given(node, attribute, value, place)
), ordered AS (
  -- A category's place is its rank.
  SELECT * FROM categories JOIN wanted USING (node, attribute)
  LEFT JOIN places USING (node, attribute, value)
), classes AS (
  -- The rows to be cut: `total` of each class, and `size` in all.
  SELECT node, attribute, label, SUM(n) AS total,
    SUM(SUM(n)) OVER (PARTITION BY node, attribute) AS size
  FROM ordered GROUP BY node, attribute, label
), sides AS (
  -- A cut after each place. Running sums give the rows on its low side: in all, and of each class.
  SELECT *, SUM(n_here) OVER so_far AS low, SUM(COALESCE(n, 0)) OVER so_far AS n_low,
    LEAD(place) OVER so_far AS next_place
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
  SELECT node, attribute, next_place, place AS cut,
    1 - SUM(p * p) - SUM(n_low) / SUM(total) * (1 - SUM(p_low * p_low))
    - SUM(total - n_low) / SUM(total) * (1 - SUM(p_high * p_high)) AS gain
  FROM side_shares GROUP BY node, attribute, next_place, place
), nearest AS (
  -- The cut that the discriminant wants or, if that leaves a side too small, the nearest one that does not.
  -- Missing values take the side with the higher Gini gain.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node ORDER BY
    CASE WHEN cut > wanted_cut THEN cut - wanted_cut WHEN next_place > wanted_cut THEN -1
      ELSE wanted_cut - next_place END ASC,
    ROUND(gain * 1e9) DESC, (cut) ASC) = 1 AS chosen
  FROM cuts JOIN wanted USING (node, attribute) WHERE next_place IS NOT NULL
), winners AS (
  SELECT *
  FROM nearest
  WHERE chosen
)
-- Every attribute's score and, for the chosen one, the classes in its branches.
SELECT winners.node, winners.attribute, chosen,
  CASE WHEN place > cut THEN 'high' WHEN place <= cut THEN 'low' END AS branch, value, label, n
FROM winners LEFT JOIN ordered AS counts ON counts.node = winners.node
  AND counts.attribute = CASE WHEN chosen THEN winners.attribute END
ORDER BY node ASC, attribute ASC, branch ASC, value ASC, label ASC;
SELECT * FROM sqlmine_depth_0;
-- Node 1 splits: Nem = Normal is node 2; Nem = Yüksek is node 3.
-- The next steps have these splits written into them, so they must still be the ones chosen.
SELECT ERROR(CONCAT('Node ', MIN(node) OVER (), ' would now differ. Train again.')) FROM (
  SELECT DISTINCT node, attribute, branch, value,
    MIN(label) OVER in_branch <> MAX(label) OVER in_branch AS is_open
  FROM sqlmine_depth_0 WHERE chosen WINDOW in_branch AS (PARTITION BY node, branch)
  UNION ALL VALUES (1, 'Nem', 'high', 'Yüksek', TRUE), (1, 'Nem', 'low', 'Normal', TRUE)
) AS now_and_then GROUP BY node, attribute, branch, value, is_open HAVING COUNT(*) = 1;

-- Step 5. Depth 1: test each attribute
CREATE OR REPLACE TEMP TABLE sqlmine_tests_1 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT CASE WHEN "Nem" = 'Yüksek' THEN 3 ELSE 2 END AS node, attribute, value, label,
    CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), known_categories AS (
  -- The known values of the attributes that can leave enough rows on each side.
  SELECT * FROM categories JOIN (
    SELECT node, attribute
    FROM (SELECT node, attribute, SUM(n) AS n FROM categories GROUP BY node, attribute, value)
      AS sizes
    GROUP BY node, attribute HAVING COUNT(*) > 1
  ) AS splittable USING (node, attribute)
  WHERE value IS NOT NULL
), chi_squares AS (
  -- Pearson's chi-square of each attribute's table of values by classes.
  --   statistic = sum over cells of (observed - expected)^2 / expected
  -- An empty cell has no row here. It adds its expected count, which is what the other cells leave of n.
  SELECT node, attribute,
    SUM((n - expected) * (n - expected) / expected) + SUM(n) - SUM(expected) AS statistic,
    CAST((COUNT(DISTINCT value) - 1) * (COUNT(DISTINCT label) - 1) AS DOUBLE) AS df
  FROM (
    -- What a cell would hold if the class did not depend on the value.
    SELECT *,
      SUM(n) OVER (PARTITION BY node, attribute, value) / SUM(n) OVER (PARTITION BY node, attribute)
        * SUM(n) OVER (PARTITION BY node, attribute, label) AS expected
    FROM known_categories
  ) AS cells
  GROUP BY node, attribute
), tests AS (
  -- Each chi-square, and beside it the counts, which give the order of the categories.
  SELECT node, attribute, 'chi-square' AS test, statistic, df, 0 AS df_within, value, label, n
  FROM chi_squares JOIN known_categories USING (node, attribute)
)
SELECT node, tests.attribute, test, statistic, df, df_within, value, label, n
FROM tests
ORDER BY node ASC NULLS LAST, test ASC NULLS LAST,
  LIST_POSITION(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar'], attribute) ASC NULLS LAST,
  value ASC NULLS LAST, label ASC;
SELECT * FROM sqlmine_tests_1;
-- Each node takes the smallest p-value. Levene's counts only if no other is small.
SELECT CASE WHEN checksum BETWEEN 120e0 AND 120e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the splits at depth 1 no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("node"))), 0)
  + COALESCE(SUM(SQRT(ABS("statistic"))), 0)
  + COALESCE(SUM(SQRT(ABS("df"))), 0)
  + COALESCE(SUM(SQRT(ABS("df_within"))), 0)
  + COALESCE(SUM(SQRT(ABS("n"))), 0) AS checksum FROM sqlmine_tests_1) AS summed;

-- Step 6. Depth 1: the rows on each side of the discriminant's cut
CREATE OR REPLACE TEMP TABLE sqlmine_depth_1 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT CASE WHEN "Nem" = 'Yüksek' THEN 3 ELSE 2 END AS node, attribute, value, label,
    CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), wanted AS (
  SELECT * FROM (VALUES
    (2, 'Rüzgar', 1.5e0),
    (3, 'Hava', 2.5e0)
  ) AS given(node, attribute, wanted_cut)
), places AS (
  -- CRIMCOORD puts the categories on the axis that best separates the classes.
  SELECT * FROM (VALUES
    (2, 'Rüzgar', 'Hafif', 1),
    (2, 'Rüzgar', 'Kuvvetli', 2),
    (3, 'Hava', 'Bulutlu', 1),
    (3, 'Hava', 'Yağmurlu', 2),
    (3, 'Hava', 'Güneşli', 3)
  ) AS given(node, attribute, value, place)
), ordered AS (
  -- A category's place is its rank.
  SELECT * FROM categories JOIN wanted USING (node, attribute)
  LEFT JOIN places USING (node, attribute, value)
), classes AS (
  -- The rows to be cut: `total` of each class, and `size` in all.
  SELECT node, attribute, label, SUM(n) AS total,
    SUM(SUM(n)) OVER (PARTITION BY node, attribute) AS size
  FROM ordered GROUP BY node, attribute, label
), sides AS (
  -- A cut after each place. Running sums give the rows on its low side: in all, and of each class.
  SELECT *, SUM(n_here) OVER so_far AS low, SUM(COALESCE(n, 0)) OVER so_far AS n_low,
    LEAD(place) OVER so_far AS next_place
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
  SELECT node, attribute, next_place, place AS cut,
    1 - SUM(p * p) - SUM(n_low) / SUM(total) * (1 - SUM(p_low * p_low))
    - SUM(total - n_low) / SUM(total) * (1 - SUM(p_high * p_high)) AS gain
  FROM side_shares GROUP BY node, attribute, next_place, place
), nearest AS (
  -- The cut that the discriminant wants or, if that leaves a side too small, the nearest one that does not.
  -- Missing values take the side with the higher Gini gain.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node ORDER BY
    CASE WHEN cut > wanted_cut THEN cut - wanted_cut WHEN next_place > wanted_cut THEN -1
      ELSE wanted_cut - next_place END ASC,
    ROUND(gain * 1e9) DESC, (cut) ASC) = 1 AS chosen
  FROM cuts JOIN wanted USING (node, attribute) WHERE next_place IS NOT NULL
), winners AS (
  SELECT *
  FROM nearest
  WHERE chosen
)
-- Every attribute's score and, for the chosen one, the classes in its branches.
SELECT winners.node, winners.attribute, chosen,
  CASE WHEN place > cut THEN 'high' WHEN place <= cut THEN 'low' END AS branch, value, label, n
FROM winners LEFT JOIN ordered AS counts ON counts.node = winners.node
  AND counts.attribute = CASE WHEN chosen THEN winners.attribute END
ORDER BY node ASC, attribute ASC, branch ASC, value ASC, label ASC;
SELECT * FROM sqlmine_depth_1;
-- Node 2 splits: Rüzgar = Hafif is node 4; Rüzgar = Kuvvetli is node 5.
-- Node 3 splits: Hava in {Bulutlu, Yağmurlu} is node 6; Hava = Güneşli is node 7.
-- The next steps have these splits written into them, so they must still be the ones chosen.
SELECT ERROR(CONCAT('Node ', MIN(node) OVER (), ' would now differ. Train again.')) FROM (
  SELECT DISTINCT node, attribute, branch, value,
    MIN(label) OVER in_branch <> MAX(label) OVER in_branch AS is_open
  FROM sqlmine_depth_1 WHERE chosen WINDOW in_branch AS (PARTITION BY node, branch)
  UNION ALL VALUES (2, 'Rüzgar', 'high', 'Kuvvetli', TRUE), (2, 'Rüzgar', 'low', 'Hafif', FALSE),
    (3, 'Hava', 'high', 'Güneşli', FALSE), (3, 'Hava', 'low', 'Bulutlu', TRUE),
    (3, 'Hava', 'low', 'Yağmurlu', TRUE)
) AS now_and_then GROUP BY node, attribute, branch, value, is_open HAVING COUNT(*) = 1;

-- Step 7. Depth 2: test each attribute
CREATE OR REPLACE TEMP TABLE sqlmine_tests_2 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT CASE
      WHEN "Nem" = 'Normal' AND "Rüzgar" = 'Kuvvetli' THEN 5
      WHEN "Nem" = 'Yüksek' AND "Hava" IN ('Bulutlu', 'Yağmurlu') THEN 6
    END AS node,
    attribute, value, label, CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), known_categories AS (
  -- The known values of the attributes that can leave enough rows on each side.
  SELECT * FROM categories JOIN (
    SELECT node, attribute
    FROM (SELECT node, attribute, SUM(n) AS n FROM categories GROUP BY node, attribute, value)
      AS sizes
    GROUP BY node, attribute HAVING COUNT(*) > 1
  ) AS splittable USING (node, attribute)
  WHERE value IS NOT NULL
), chi_squares AS (
  -- Pearson's chi-square of each attribute's table of values by classes.
  --   statistic = sum over cells of (observed - expected)^2 / expected
  -- An empty cell has no row here. It adds its expected count, which is what the other cells leave of n.
  SELECT node, attribute,
    SUM((n - expected) * (n - expected) / expected) + SUM(n) - SUM(expected) AS statistic,
    CAST((COUNT(DISTINCT value) - 1) * (COUNT(DISTINCT label) - 1) AS DOUBLE) AS df
  FROM (
    -- What a cell would hold if the class did not depend on the value.
    SELECT *,
      SUM(n) OVER (PARTITION BY node, attribute, value) / SUM(n) OVER (PARTITION BY node, attribute)
        * SUM(n) OVER (PARTITION BY node, attribute, label) AS expected
    FROM known_categories
  ) AS cells
  GROUP BY node, attribute
), tests AS (
  -- Each chi-square, and beside it the counts, which give the order of the categories.
  SELECT node, attribute, 'chi-square' AS test, statistic, df, 0 AS df_within, value, label, n
  FROM chi_squares JOIN known_categories USING (node, attribute)
)
SELECT node, tests.attribute, test, statistic, df, df_within, value, label, n
FROM tests
ORDER BY node ASC NULLS LAST, test ASC NULLS LAST,
  LIST_POSITION(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar'], attribute) ASC NULLS LAST,
  value ASC NULLS LAST, label ASC;
SELECT * FROM sqlmine_tests_2;
-- Each node takes the smallest p-value. Levene's counts only if no other is small.
SELECT CASE WHEN checksum BETWEEN 84.7e0 AND 84.7e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the splits at depth 2 no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("node"))), 0)
  + COALESCE(SUM(SQRT(ABS("statistic"))), 0)
  + COALESCE(SUM(SQRT(ABS("df"))), 0)
  + COALESCE(SUM(SQRT(ABS("df_within"))), 0)
  + COALESCE(SUM(SQRT(ABS("n"))), 0) AS checksum FROM sqlmine_tests_2) AS summed;

-- Step 8. Depth 2: the rows on each side of the discriminant's cut
CREATE OR REPLACE TEMP TABLE sqlmine_depth_2 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT CASE
      WHEN "Nem" = 'Normal' AND "Rüzgar" = 'Kuvvetli' THEN 5
      WHEN "Nem" = 'Yüksek' AND "Hava" IN ('Bulutlu', 'Yağmurlu') THEN 6
    END AS node,
    attribute, value, label, CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), wanted AS (
  SELECT * FROM (VALUES
    (5, 'Hava', 2.5e0),
    (6, 'Hava', 1.5e0)
  ) AS given(node, attribute, wanted_cut)
), places AS (
  -- CRIMCOORD puts the categories on the axis that best separates the classes.
  SELECT * FROM (VALUES
    (5, 'Hava', 'Bulutlu', 1),
    (5, 'Hava', 'Güneşli', 2),
    (5, 'Hava', 'Yağmurlu', 3),
    (6, 'Hava', 'Bulutlu', 1),
    (6, 'Hava', 'Yağmurlu', 2)
  ) AS given(node, attribute, value, place)
), ordered AS (
  -- A category's place is its rank.
  SELECT * FROM categories JOIN wanted USING (node, attribute)
  LEFT JOIN places USING (node, attribute, value)
), classes AS (
  -- The rows to be cut: `total` of each class, and `size` in all.
  SELECT node, attribute, label, SUM(n) AS total,
    SUM(SUM(n)) OVER (PARTITION BY node, attribute) AS size
  FROM ordered GROUP BY node, attribute, label
), sides AS (
  -- A cut after each place. Running sums give the rows on its low side: in all, and of each class.
  SELECT *, SUM(n_here) OVER so_far AS low, SUM(COALESCE(n, 0)) OVER so_far AS n_low,
    LEAD(place) OVER so_far AS next_place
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
  SELECT node, attribute, next_place, place AS cut,
    1 - SUM(p * p) - SUM(n_low) / SUM(total) * (1 - SUM(p_low * p_low))
    - SUM(total - n_low) / SUM(total) * (1 - SUM(p_high * p_high)) AS gain
  FROM side_shares GROUP BY node, attribute, next_place, place
), nearest AS (
  -- The cut that the discriminant wants or, if that leaves a side too small, the nearest one that does not.
  -- Missing values take the side with the higher Gini gain.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node ORDER BY
    CASE WHEN cut > wanted_cut THEN cut - wanted_cut WHEN next_place > wanted_cut THEN -1
      ELSE wanted_cut - next_place END ASC,
    ROUND(gain * 1e9) DESC, (cut) ASC) = 1 AS chosen
  FROM cuts JOIN wanted USING (node, attribute) WHERE next_place IS NOT NULL
), winners AS (
  SELECT *
  FROM nearest
  WHERE chosen
)
-- Every attribute's score and, for the chosen one, the classes in its branches.
SELECT winners.node, winners.attribute, chosen,
  CASE WHEN place > cut THEN 'high' WHEN place <= cut THEN 'low' END AS branch, value, label, n
FROM winners LEFT JOIN ordered AS counts ON counts.node = winners.node
  AND counts.attribute = CASE WHEN chosen THEN winners.attribute END
ORDER BY node ASC, attribute ASC, branch ASC, value ASC, label ASC;
SELECT * FROM sqlmine_depth_2;
-- Node 5 splits: Hava in {Bulutlu, Güneşli} is node 8; Hava = Yağmurlu is node 9.
-- Node 6 splits: Hava = Bulutlu is node 10; Hava = Yağmurlu is node 11.
-- The next steps have these splits written into them, so they must still be the ones chosen.
SELECT ERROR(CONCAT('Node ', MIN(node) OVER (), ' would now differ. Train again.')) FROM (
  SELECT DISTINCT node, attribute, branch, value,
    MIN(label) OVER in_branch <> MAX(label) OVER in_branch AS is_open
  FROM sqlmine_depth_2 WHERE chosen WINDOW in_branch AS (PARTITION BY node, branch)
  UNION ALL VALUES (5, 'Hava', 'high', 'Yağmurlu', FALSE), (5, 'Hava', 'low', 'Bulutlu', FALSE),
    (5, 'Hava', 'low', 'Güneşli', FALSE), (6, 'Hava', 'high', 'Yağmurlu', TRUE),
    (6, 'Hava', 'low', 'Bulutlu', FALSE)
) AS now_and_then GROUP BY node, attribute, branch, value, is_open HAVING COUNT(*) = 1;

-- Step 9. Depth 3: test each attribute
CREATE OR REPLACE TEMP TABLE sqlmine_tests_3 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT CASE
      WHEN "Nem" = 'Yüksek' AND "Hava" IN ('Bulutlu', 'Yağmurlu') AND "Hava" = 'Yağmurlu' THEN 11
    END AS node,
    attribute, value, label, CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), known_categories AS (
  -- The known values of the attributes that can leave enough rows on each side.
  SELECT * FROM categories JOIN (
    SELECT node, attribute
    FROM (SELECT node, attribute, SUM(n) AS n FROM categories GROUP BY node, attribute, value)
      AS sizes
    GROUP BY node, attribute HAVING COUNT(*) > 1
  ) AS splittable USING (node, attribute)
  WHERE value IS NOT NULL
), chi_squares AS (
  -- Pearson's chi-square of each attribute's table of values by classes.
  --   statistic = sum over cells of (observed - expected)^2 / expected
  -- An empty cell has no row here. It adds its expected count, which is what the other cells leave of n.
  SELECT node, attribute,
    SUM((n - expected) * (n - expected) / expected) + SUM(n) - SUM(expected) AS statistic,
    CAST((COUNT(DISTINCT value) - 1) * (COUNT(DISTINCT label) - 1) AS DOUBLE) AS df
  FROM (
    -- What a cell would hold if the class did not depend on the value.
    SELECT *,
      SUM(n) OVER (PARTITION BY node, attribute, value) / SUM(n) OVER (PARTITION BY node, attribute)
        * SUM(n) OVER (PARTITION BY node, attribute, label) AS expected
    FROM known_categories
  ) AS cells
  GROUP BY node, attribute
), tests AS (
  -- Each chi-square, and beside it the counts, which give the order of the categories.
  SELECT node, attribute, 'chi-square' AS test, statistic, df, 0 AS df_within, value, label, n
  FROM chi_squares JOIN known_categories USING (node, attribute)
)
SELECT node, tests.attribute, test, statistic, df, df_within, value, label, n
FROM tests
ORDER BY node ASC NULLS LAST, test ASC NULLS LAST,
  LIST_POSITION(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar'], attribute) ASC NULLS LAST,
  value ASC NULLS LAST, label ASC;
SELECT * FROM sqlmine_tests_3;
-- Each node takes the smallest p-value. Levene's counts only if no other is small.
SELECT CASE WHEN checksum BETWEEN 13.5e0 AND 13.5e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the splits at depth 3 no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("node"))), 0)
  + COALESCE(SUM(SQRT(ABS("statistic"))), 0)
  + COALESCE(SUM(SQRT(ABS("df"))), 0)
  + COALESCE(SUM(SQRT(ABS("df_within"))), 0)
  + COALESCE(SUM(SQRT(ABS("n"))), 0) AS checksum FROM sqlmine_tests_3) AS summed;

-- Step 10. Depth 3: the rows on each side of the discriminant's cut
CREATE OR REPLACE TEMP TABLE sqlmine_depth_3 AS
WITH categories AS (
  -- How many rows of each class have each value, in each open node. Other rows have no node.
  SELECT CASE
      WHEN "Nem" = 'Yüksek' AND "Hava" IN ('Bulutlu', 'Yağmurlu') AND "Hava" = 'Yağmurlu' THEN 11
    END AS node,
    attribute, value, label, CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_category_cells GROUP BY node, attribute, value, label
), wanted AS (
  SELECT * FROM (VALUES
    (11, 'Rüzgar', 1.5e0)
  ) AS given(node, attribute, wanted_cut)
), places AS (
  -- CRIMCOORD puts the categories on the axis that best separates the classes.
  SELECT * FROM (VALUES
    (11, 'Rüzgar', 'Hafif', 1),
    (11, 'Rüzgar', 'Kuvvetli', 2)
  ) AS given(node, attribute, value, place)
), ordered AS (
  -- A category's place is its rank.
  SELECT * FROM categories JOIN wanted USING (node, attribute)
  LEFT JOIN places USING (node, attribute, value)
), classes AS (
  -- The rows to be cut: `total` of each class, and `size` in all.
  SELECT node, attribute, label, SUM(n) AS total,
    SUM(SUM(n)) OVER (PARTITION BY node, attribute) AS size
  FROM ordered GROUP BY node, attribute, label
), sides AS (
  -- A cut after each place. Running sums give the rows on its low side: in all, and of each class.
  SELECT *, SUM(n_here) OVER so_far AS low, SUM(COALESCE(n, 0)) OVER so_far AS n_low,
    LEAD(place) OVER so_far AS next_place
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
  SELECT node, attribute, next_place, place AS cut,
    1 - SUM(p * p) - SUM(n_low) / SUM(total) * (1 - SUM(p_low * p_low))
    - SUM(total - n_low) / SUM(total) * (1 - SUM(p_high * p_high)) AS gain
  FROM side_shares GROUP BY node, attribute, next_place, place
), nearest AS (
  -- The cut that the discriminant wants or, if that leaves a side too small, the nearest one that does not.
  -- Missing values take the side with the higher Gini gain.
  SELECT *, ROW_NUMBER() OVER (PARTITION BY node ORDER BY
    CASE WHEN cut > wanted_cut THEN cut - wanted_cut WHEN next_place > wanted_cut THEN -1
      ELSE wanted_cut - next_place END ASC,
    ROUND(gain * 1e9) DESC, (cut) ASC) = 1 AS chosen
  FROM cuts JOIN wanted USING (node, attribute) WHERE next_place IS NOT NULL
), winners AS (
  SELECT *
  FROM nearest
  WHERE chosen
)
-- Every attribute's score and, for the chosen one, the classes in its branches.
SELECT winners.node, winners.attribute, chosen,
  CASE WHEN place > cut THEN 'high' WHEN place <= cut THEN 'low' END AS branch, value, label, n
FROM winners LEFT JOIN ordered AS counts ON counts.node = winners.node
  AND counts.attribute = CASE WHEN chosen THEN winners.attribute END
ORDER BY node ASC, attribute ASC, branch ASC, value ASC, label ASC;
SELECT * FROM sqlmine_depth_3;
-- Node 11 splits: Rüzgar = Hafif is node 12; Rüzgar = Kuvvetli is node 13.
-- The next steps have these splits written into them, so they must still be the ones chosen.
SELECT ERROR(CONCAT('Node ', MIN(node) OVER (), ' would now differ. Train again.')) FROM (
  SELECT DISTINCT node, attribute, branch, value,
    MIN(label) OVER in_branch <> MAX(label) OVER in_branch AS is_open
  FROM sqlmine_depth_3 WHERE chosen WINDOW in_branch AS (PARTITION BY node, branch)
  UNION ALL VALUES (11, 'Rüzgar', 'high', 'Kuvvetli', FALSE), (11, 'Rüzgar', 'low', 'Hafif', FALSE)
) AS now_and_then GROUP BY node, attribute, branch, value, is_open HAVING COUNT(*) = 1;

-- Scoring
SELECT *,
  CASE "Nem"
    WHEN 'Yüksek' THEN CASE "Hava"
      WHEN 'Güneşli' THEN 'Hayır'
      ELSE CASE "Hava"
        WHEN 'Yağmurlu' THEN CASE "Rüzgar" WHEN 'Kuvvetli' THEN 'Hayır' ELSE 'Evet' END
        ELSE 'Evet'
      END
    END
    ELSE CASE "Rüzgar"
      WHEN 'Kuvvetli' THEN CASE "Hava" WHEN 'Yağmurlu' THEN 'Hayır' ELSE 'Evet' END
      ELSE 'Evet'
    END
  END AS prediction,
  CASE "Nem"
    WHEN 'Yüksek' THEN CASE "Hava"
      WHEN 'Güneşli' THEN 3.0 / 3
      ELSE CASE "Hava"
        WHEN 'Yağmurlu' THEN CASE "Rüzgar" WHEN 'Kuvvetli' THEN 1.0 / 1 ELSE 1.0 / 1 END
        ELSE 2.0 / 2
      END
    END
    ELSE CASE "Rüzgar"
      WHEN 'Kuvvetli' THEN CASE "Hava" WHEN 'Yağmurlu' THEN 1.0 / 1 ELSE 2.0 / 2 END
      ELSE 4.0 / 4
    END
  END AS probability
FROM "tenis";
