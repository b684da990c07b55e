-- Step 1. Read the labelled rows
CREATE OR REPLACE TEMP VIEW sqlmine_rows AS
-- The rows to learn from: the chosen columns, and each row's class as `label`.
SELECT "Hava", "Sıcaklık", "Nem", "Rüzgar", "Tenis" AS label
FROM "tenis";
SELECT ERROR('A row has a missing value or a class that this SQL does not expect. Train again.')
FROM sqlmine_rows
WHERE "Hava" IS NULL OR "Sıcaklık" IS NULL OR "Nem" IS NULL OR "Rüzgar" IS NULL OR label IS NULL
  OR label NOT IN ('Evet', 'Hayır');

-- Step 2. Count each different row
CREATE OR REPLACE TEMP TABLE sqlmine_distinct_rows AS
-- Each different row once, with how often it occurs. The classes count from 1.
SELECT
  "Hava", "Sıcaklık", "Nem", "Rüzgar",
  LIST_POSITION(['Evet', 'Hayır'], label) AS class_number, CAST(COUNT(*) AS DOUBLE) AS n
FROM sqlmine_rows
GROUP BY
  "Hava", "Sıcaklık", "Nem", "Rüzgar", label;
SELECT ERROR('A class is new to the list above. Train again.')
FROM sqlmine_distinct_rows
WHERE class_number IS NULL;

-- Step 3. Count the classes in each category
CREATE OR REPLACE TEMP TABLE sqlmine_categories AS
-- The rows of each class in each category. A condition of a rule can test for a category.
SELECT attribute, category, class_number, SUM(n) AS n
FROM (
  SELECT
    class_number, n,
    UNNEST(['Hava', 'Sıcaklık', 'Nem', 'Rüzgar']) AS attribute,
    UNNEST(["Hava", "Sıcaklık", "Nem", "Rüzgar"]) AS category
  FROM sqlmine_distinct_rows
) AS stacked
GROUP BY attribute, category, class_number
ORDER BY attribute ASC, category ASC NULLS LAST, class_number ASC;
SELECT * FROM sqlmine_categories;
SELECT CASE WHEN checksum BETWEEN 54.5e0 AND 54.5e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the conditions no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("class_number"))), 0)
  + COALESCE(SUM(SQRT(ABS("n"))), 0) AS checksum FROM sqlmine_categories) AS summed;

-- Step 4. Apply each rule list of a generation
CREATE OR REPLACE TEMP TABLE sqlmine_generation AS
-- For each rule list of a generation, the classes of the rows that each of its rules decides.
WITH rules AS (
  -- A rule gives its number if the row passes it, and NULL if not.
  SELECT
    class_number, n,
    CASE WHEN "Hava" = 'Güneşli' AND "Hava" <> 'Bulutlu' AND "Rüzgar" = 'Kuvvetli' THEN 1 END
      AS rule_1,
    CASE WHEN "Hava" <> 'Bulutlu' AND "Nem" = 'Yüksek' THEN 2 END AS rule_2,
    CASE WHEN "Hava" <> 'Güneşli' THEN 3 END AS rule_3,
    CASE WHEN "Hava" <> 'Bulutlu' THEN 4 END AS rule_4,
    CASE WHEN "Hava" <> 'Güneşli' AND "Hava" = 'Bulutlu' THEN 5 END AS rule_5,
    CASE WHEN "Nem" = 'Yüksek' THEN 6 END AS rule_6,
    CASE WHEN "Nem" = 'Normal' THEN 7 END AS rule_7
  FROM sqlmine_distinct_rows
), decided AS (
  -- An individual is a list of rules. The first that a row passes decides it, and rule 0 takes the rest.
  SELECT
    class_number, n,
    UNNEST([1, 2, 3, 4, 5, 6, 7, 8]) AS individual,
    UNNEST([
      0, COALESCE(rule_1, 0), COALESCE(rule_2, 0), COALESCE(rule_3, 0),
      COALESCE(rule_4, 0), COALESCE(rule_5, 0), COALESCE(rule_6, 0), COALESCE(rule_7, 0)
    ]) AS rule_number
  FROM rules
)
SELECT individual, rule_number, class_number, SUM(n) AS n
FROM decided
GROUP BY individual, rule_number, class_number;

-- Step 5. Score a whole generation
CREATE OR REPLACE TEMP TABLE sqlmine_fitness AS
-- fitness = the mean purity - a price for each condition
WITH purities AS (
  -- The chance that two rows which a rule decides have the same class.
  SELECT
    individual, SUM(n) AS n, SUM(n * n) / (SUM(n) * SUM(n)) AS purity,
    [0, 3, 2, 1, 1, 2, 1, 1][rule_number + 1] AS conditions
  FROM sqlmine_generation
  GROUP BY individual, rule_number
), fitnesses AS (
  SELECT individual, SUM(n * purity) / SUM(n) - 1.2 / 14 * SUM(conditions) AS fitness
  FROM purities
  GROUP BY individual
)
SELECT individual, fitness, rule_number, class_number, n
FROM sqlmine_generation
JOIN fitnesses USING (individual)
ORDER BY individual ASC, rule_number ASC, class_number ASC;
SELECT * FROM sqlmine_fitness;
-- That is the first of 21 generations. The fittest lists breed the next.
SELECT CASE WHEN checksum BETWEEN 190e0 AND 190e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the later generations no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("individual"))), 0)
  + COALESCE(SUM(SQRT(ABS("fitness"))), 0)
  + COALESCE(SUM(SQRT(ABS("rule_number"))), 0)
  + COALESCE(SUM(SQRT(ABS("class_number"))), 0)
  + COALESCE(SUM(SQRT(ABS("n"))), 0) AS checksum FROM sqlmine_fitness) AS summed;

-- Step 6. Count the classes that each rule of the fittest list decides
-- The rows of each class that each rule decides.
SELECT rule_number, label, COUNT(*) AS n
FROM (
  SELECT
    *,
    CASE WHEN "Hava" = 'Güneşli' AND "Nem" = 'Yüksek' THEN 1 ELSE 2 END AS rule_number
  FROM sqlmine_rows
) AS decided
GROUP BY rule_number, label
ORDER BY rule_number ASC, label ASC;

-- Scoring
WITH sqlmine_rules AS (
  -- A category that training never saw counts as missing.
  -- The first rule that the row passes.
  SELECT "Gün", "Hava", "Sıcaklık", "Nem", "Rüzgar", "Tenis",
    CASE
      WHEN CASE WHEN "Hava" IN ('Bulutlu', 'Güneşli', 'Yağmurlu') THEN "Hava" END = 'Güneşli'
        AND CASE WHEN "Nem" IN ('Normal', 'Yüksek') THEN "Nem" END = 'Yüksek' THEN 1
      ELSE 2
    END AS rule_number
  FROM "tenis"
), sqlmine_probabilities AS (
  -- The probability of each class.
  SELECT *,
    [0.161e0, 0.804e0][rule_number] AS p_Evet,
    [0.839e0, 0.196e0][rule_number] AS p_Hayır
  FROM sqlmine_rules
)
SELECT "Gün", "Hava", "Sıcaklık", "Nem", "Rüzgar", "Tenis",
  CASE WHEN p_Hayır > p_Evet + 1e-10 THEN 'Hayır' ELSE 'Evet' END AS prediction,
  GREATEST(p_Evet, p_Hayır) AS probability
FROM sqlmine_probabilities;
