-- Step 1. Read the labelled rows
CREATE OR REPLACE TEMP VIEW sqlmine_rows AS
-- The rows to learn from: the chosen columns, and each row's class as `label`.
SELECT "rank", CAST("years" AS DOUBLE) AS "years", "tenured" AS label
FROM "tenure";
SELECT ERROR('A row has a missing value or a class that this SQL does not expect. Train again.')
FROM sqlmine_rows
WHERE "rank" IS NULL OR "years" IS NULL OR label IS NULL OR label NOT IN ('no', 'yes');

-- Step 2. The mean and variance of each numeric column in each class
CREATE OR REPLACE TEMP TABLE sqlmine_moments AS
-- A row per numeric attribute and class: how many values are known, their mean and their variance.
SELECT label,
  UNNEST(['years']) AS attribute,
  UNNEST([COUNT("years")]) AS n,
  UNNEST([AVG("years")]) AS mean,
  UNNEST([VAR_POP("years")]) AS variance
FROM sqlmine_rows
GROUP BY label
ORDER BY attribute ASC, label;
SELECT * FROM sqlmine_moments;
SELECT CASE WHEN checksum BETWEEN 11.5e0 AND 11.5e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the means no longer hold. Train again.') END AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("n"))), 0)
  + COALESCE(SUM(SQRT(ABS("mean"))), 0)
  + COALESCE(SUM(SQRT(ABS("variance"))), 0) AS checksum FROM sqlmine_moments) AS summed;

-- Step 3. Turn each row into numbers
CREATE OR REPLACE TEMP TABLE sqlmine_vectors AS
-- Each number becomes z = (value - mean) / standard deviation. Categories and classes count from 1.
SELECT
  ROW_NUMBER() OVER () AS row_id,
  LIST_POSITION(['Assistant Prof', 'Associate Prof', 'Professor'], "rank") AS "code_rank",
  ("years" - 4.66667) / 2.0548 AS "z_years",
  LIST_POSITION(['no', 'yes'], label) AS class_number
FROM sqlmine_rows;
SELECT ERROR('A category or class is new to the lists above. Train again.')
FROM sqlmine_vectors
WHERE "code_rank" IS NULL OR class_number IS NULL;

-- Step 4. List the input of each term
CREATE OR REPLACE TEMP TABLE sqlmine_inputs AS
-- The input x of each term in each row. Term 0 is the intercept, whose input is 1.
-- A number is one term. Each category is a term too, with x = 1 in its own rows and no entry in others.
SELECT
  row_id,
  UNNEST([0, "code_rank", 4]) AS term,
  UNNEST([1e0, 1, "z_years"]) AS x
FROM sqlmine_vectors;

-- Step 5. Each row's margin and loss at the present weights
CREATE OR REPLACE TEMP TABLE sqlmine_errors AS
WITH weights AS (
  -- They start at 0.
  SELECT * FROM (VALUES
    (0, 0e0),
    (1, 0e0),
    (2, 0e0),
    (3, 0e0),
    (4, 0e0)
  ) AS given(term, w)
), margins AS (
  -- margin = the sum over the terms of weight * input.  y is +1 for a row of the class, and -1 for others.
  SELECT
    row_id, margin,
    CASE WHEN class_number = 2 THEN 1 ELSE -1 END AS y
  FROM (
    SELECT row_id, SUM(w * x) AS margin
    FROM sqlmine_inputs
    JOIN weights USING (term)
    GROUP BY row_id
  ) AS sums
  JOIN sqlmine_vectors USING (row_id)
)
-- The log loss. p is the probability of the row's actual class: the logistic function of y * margin.
-- error and curvature are the loss's first and second derivatives by the margin.
SELECT *, -LN(p) AS loss, -y * (1 - p) AS error, p * (1 - p) AS curvature
FROM (SELECT *, 1 / (1 + EXP(-GREATEST(LEAST(y * margin, 700), -700))) AS p FROM margins) AS scored;

-- Step 6. The loss and its gradient
CREATE OR REPLACE TEMP TABLE sqlmine_gradient AS
-- The loss's derivative by a weight = the sum over the rows of error * that weight's input.
-- Every row has term 0, so the loss beside it is that of the whole table.
SELECT term, SUM(error * x) AS gradient, SUM(loss) AS loss
FROM sqlmine_errors
JOIN sqlmine_inputs USING (row_id)
GROUP BY term
ORDER BY term ASC NULLS LAST;
SELECT * FROM sqlmine_gradient;
-- The loss is 4.15888.
SELECT CASE WHEN checksum BETWEEN 16.1e0 AND 16.1e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the weights no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("term"))), 0)
  + COALESCE(SUM(SQRT(ABS("gradient"))), 0)
  + COALESCE(SUM(SQRT(ABS("loss"))), 0) AS checksum FROM sqlmine_gradient) AS summed;

-- Step 7. The second derivatives, for Newton's method
-- The loss's second derivative by two weights = the sum over the rows of curvature * both inputs.
-- It is symmetric, so half is enough. Rows with next to no curvature are skipped.
SELECT
  a.term, b.term AS other_term, SUM(curvature * a.x * b.x) AS hessian
FROM sqlmine_errors AS errors
JOIN sqlmine_inputs AS a ON a.row_id = errors.row_id
JOIN sqlmine_inputs AS b ON b.row_id = errors.row_id AND b.term <= a.term
WHERE curvature > 0.02e0
GROUP BY
  a.term, b.term
ORDER BY
  a.term ASC, b.term ASC;
-- Python adds the penalty and steps downhill, by Newton's method. It took 4 steps.

-- Scoring
WITH sqlmine_margins AS (
  -- The intercept, plus each feature times its weight.
  SELECT "name", "rank", "years", "tenured",
    -0.989
      + CASE "rank"
        WHEN 'Assistant Prof' THEN -0.424665e0
        WHEN 'Associate Prof' THEN -0.0752e0
        WHEN 'Professor' THEN 0.499858e0
        ELSE 0e0
      END
      + 0.244783 * COALESCE(CAST("years" AS DOUBLE), 4.66667) AS margin_yes
  FROM "tenure"
)
SELECT "name", "rank", "years", "tenured",
  CASE WHEN margin_yes > 1e-10 THEN 'yes' ELSE 'no' END AS prediction,
  1 / (1 + EXP(-LEAST(ABS(margin_yes), 700))) AS probability
FROM sqlmine_margins;
