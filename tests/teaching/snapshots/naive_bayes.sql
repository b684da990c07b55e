-- Step 1. Read the labelled rows
CREATE OR REPLACE TEMP VIEW sqlmine_rows AS
-- The rows to learn from: the chosen columns, and each row's class as `label`.
SELECT "age", "income", "student", "credit_rating", "buys_computer" AS label
FROM "buys_computer";
SELECT ERROR('A row has a missing value or a class that this SQL does not expect. Train again.')
FROM sqlmine_rows
WHERE "age" IS NULL OR "income" IS NULL OR "student" IS NULL OR "credit_rating" IS NULL
  OR label IS NULL OR label NOT IN ('no', 'yes');

-- Step 2. The prior of each class
-- P(class) = rows of the class / all rows. Priors are never smoothed.
SELECT label, COUNT(*) AS numerator, SUM(COUNT(*)) OVER () AS denominator,
  CAST(COUNT(*) AS DOUBLE) / SUM(COUNT(*)) OVER () AS prior
FROM sqlmine_rows
GROUP BY label
ORDER BY label ASC;

-- Step 3. The likelihood of each category in each class
-- P(category | class) = (rows of the class with that category + smoothing)
--                     / (rows of the class with any category + smoothing * categories)
WITH counts AS (
  -- Each row becomes one row per attribute, and those are counted.
  SELECT attribute, category, label, COUNT(*) AS n
  FROM (
    SELECT label,
      UNNEST(['age', 'income', 'student', 'credit_rating']) AS attribute,
      UNNEST(["age", "income", "student", "credit_rating"]) AS category
    FROM sqlmine_rows
  ) AS stacked
  GROUP BY attribute, category, label
), smoothed AS (
  -- Every category in every class, even where no row has both.
  SELECT attribute, category, label, COALESCE(n, 0) + 1e0 AS numerator
  FROM (SELECT DISTINCT attribute, category FROM counts WHERE category IS NOT NULL) AS categories
  CROSS JOIN (SELECT DISTINCT label FROM counts) AS classes
  LEFT JOIN counts USING (attribute, category, label)
)
SELECT *, SUM(numerator) OVER in_class AS denominator,
  numerator / NULLIF(SUM(numerator) OVER in_class, 0) AS likelihood
FROM smoothed
WINDOW in_class AS (PARTITION BY attribute, label)
ORDER BY attribute ASC, category ASC, label ASC;

-- Scoring
WITH sqlmine_likelihoods AS (
  -- P(row | class), the product of each P(value | class). A missing or unseen value drops out.
  SELECT "age", "income", "student", "credit_rating", "buys_computer",
    CASE "age"
      WHEN '31..40' THEN 1.0 / 8
      WHEN '<=30' THEN 4.0 / 8
      WHEN '>40' THEN 3.0 / 8
      ELSE 1
    END
    * CASE "income"
      WHEN 'high' THEN 3.0 / 8
      WHEN 'low' THEN 2.0 / 8
      WHEN 'medium' THEN 3.0 / 8
      ELSE 1
    END
    * CASE "student" WHEN 'no' THEN 5.0 / 7 WHEN 'yes' THEN 2.0 / 7 ELSE 1 END
    * CASE "credit_rating" WHEN 'excellent' THEN 4.0 / 7 WHEN 'fair' THEN 3.0 / 7 ELSE 1 END
      AS likelihood_no,
    CASE "age"
      WHEN '31..40' THEN 5.0 / 12
      WHEN '<=30' THEN 3.0 / 12
      WHEN '>40' THEN 4.0 / 12
      ELSE 1
    END
    * CASE "income"
      WHEN 'high' THEN 3.0 / 12
      WHEN 'low' THEN 4.0 / 12
      WHEN 'medium' THEN 5.0 / 12
      ELSE 1
    END
    * CASE "student" WHEN 'no' THEN 4.0 / 11 WHEN 'yes' THEN 7.0 / 11 ELSE 1 END
    * CASE "credit_rating" WHEN 'excellent' THEN 4.0 / 11 WHEN 'fair' THEN 7.0 / 11 ELSE 1 END
      AS likelihood_yes
  FROM "buys_computer"
), sqlmine_probabilities AS (
  -- The probability of each class.
  SELECT *,
    5.0 / 14 * likelihood_no / (5.0 / 14 * likelihood_no + 9.0 / 14 * likelihood_yes) AS p_no,
    9.0 / 14 * likelihood_yes / (5.0 / 14 * likelihood_no + 9.0 / 14 * likelihood_yes) AS p_yes
  FROM sqlmine_likelihoods
)
SELECT "age", "income", "student", "credit_rating", "buys_computer",
  CASE WHEN p_yes > p_no + 1e-10 THEN 'yes' ELSE 'no' END AS prediction,
  GREATEST(p_no, p_yes) AS probability
FROM sqlmine_probabilities;
