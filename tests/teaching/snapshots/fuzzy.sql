-- Step 1. Read the labelled rows
CREATE OR REPLACE TEMP VIEW sqlmine_rows AS
-- The rows to learn from: the chosen columns, and each row's class as `label`.
SELECT
  CAST("internal" AS DOUBLE) AS "internal",
  CAST("external" AS DOUBLE) AS "external",
  "result" AS label
FROM "students";
SELECT ERROR('A row has a missing value or a class that this SQL does not expect. Train again.')
FROM sqlmine_rows
WHERE "internal" IS NULL OR "external" IS NULL OR label IS NULL OR label NOT IN ('Fail', 'Pass');

-- Step 2. Find the quantiles of each numeric column
CREATE OR REPLACE TEMP TABLE sqlmine_quantiles AS
-- Each numeric attribute in up to 1,024 equally filled slices: the largest value in each, and its size.
WITH counts AS (
  -- One GROUP BY per attribute. A row with neither category nor number counts the missing values.
  SELECT
    1 AS column_number, 'internal' AS attribute,
    CAST(NULL AS VARCHAR) AS category, "internal" AS number,
    CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_rows
  GROUP BY "internal"
  UNION ALL
  SELECT
    2 AS column_number, 'external' AS attribute,
    CAST(NULL AS VARCHAR) AS category, "external" AS number,
    CAST(COUNT(*) AS DOUBLE) AS n
  FROM sqlmine_rows
  GROUP BY "external"
), ranked AS (
  -- The share of the rows that lie below each value.
  SELECT
    column_number, attribute, number, n,
    (SUM(n) OVER (PARTITION BY column_number ORDER BY number ASC ROWS UNBOUNDED PRECEDING) - n)
      / SUM(n) OVER (PARTITION BY column_number) AS share_below
  FROM counts
  WHERE number IS NOT NULL
)
SELECT attribute, MAX(number) AS up_to, SUM(n) AS n
FROM ranked
GROUP BY column_number, attribute, FLOOR(share_below * 1024 + 1e-9)
ORDER BY column_number ASC, up_to ASC;
SELECT * FROM sqlmine_quantiles;
SELECT CASE WHEN checksum BETWEEN 16.2e0 AND 16.2e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the terms below no longer hold. Train again.') END
    AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("up_to"))), 0) + COALESCE(SUM(SQRT(ABS("n"))), 0) AS checksum
  FROM sqlmine_quantiles) AS summed;

-- Step 3. Count each different row
CREATE OR REPLACE TEMP TABLE sqlmine_distinct_rows AS
-- Each different row once, with how often it occurs. The classes count from 1.
SELECT
  ROW_NUMBER() OVER () AS row_id,
  "internal", "external",
  LIST_POSITION(['Fail', 'Pass'], label) AS class_number, CAST(COUNT(*) AS DOUBLE) AS n
FROM sqlmine_rows
GROUP BY
  "internal", "external", label;
SELECT ERROR('A class is new to the list above. Train again.')
FROM sqlmine_distinct_rows
WHERE class_number IS NULL;

-- Step 4. Each row's membership of each term
CREATE OR REPLACE TEMP TABLE sqlmine_memberships AS
-- The degree, from 0 to 1, to which each row belongs to each term of each column.
SELECT *
FROM (
  SELECT
    row_id,
    UNNEST([1, 1, 1, 2, 2]) AS column_number,
    UNNEST([1, 2, 3, 1, 2]) AS term,
    UNNEST([
      CASE WHEN "internal" >= 3 THEN 0 WHEN "internal" > 1 THEN (3 - "internal") / (3 - 1)
        ELSE 1 END,
      CASE WHEN "internal" <= 1 THEN 0 WHEN "internal" < 3 THEN ("internal" - 1) / (3 - 1)
        ELSE 1 END * CASE WHEN "internal" >= 7 THEN 0
        WHEN "internal" > 3 THEN (7 - "internal") / (7 - 3) ELSE 1 END,
      CASE WHEN "internal" <= 3 THEN 0 WHEN "internal" < 7 THEN ("internal" - 3) / (7 - 3)
        ELSE 1 END,
      CASE WHEN "external" >= 7 THEN 0 WHEN "external" > 4 THEN (7 - "external") / (7 - 4)
        ELSE 1 END,
      CASE WHEN "external" <= 4 THEN 0 WHEN "external" < 7 THEN ("external" - 4) / (7 - 4)
        ELSE 1 END
    ]) AS degree
  FROM sqlmine_distinct_rows
) AS degrees
WHERE degree IS DISTINCT FROM 0;

-- Step 5. Every row fully fires the empty rule
CREATE OR REPLACE TEMP TABLE sqlmine_firing AS
SELECT 1 AS rule_number, row_id, class_number, n, 1 AS strength
FROM sqlmine_distinct_rows;

-- Step 6. Sum each class's membership of each term, within each rule
CREATE OR REPLACE TEMP TABLE sqlmine_fuzzy_counts AS
-- A fuzzy count: each row counts by how strongly it fires the rule, times its membership of the term.
SELECT rule_number, column_number, term, class_number, SUM(n * strength * degree) AS n
FROM sqlmine_firing
JOIN sqlmine_memberships USING (row_id)
WHERE degree > 0
GROUP BY rule_number, column_number, term, class_number;
SELECT * FROM sqlmine_fuzzy_counts ORDER BY
  "column_number" ASC NULLS LAST,
  "term" ASC NULLS LAST,
  "class_number" ASC NULLS LAST LIMIT 200;

-- Step 7. The gain of each column
CREATE OR REPLACE TEMP TABLE sqlmine_gains AS
-- The information that a rule gains when a column refines it, with a new rule per term.
-- Information is rows times entropy, in nats. Each new rule has a price, which is higher among more classes.
WITH classes AS (
  SELECT
    rule_number, column_number, SUM(n) AS n,
    SUM(n) / SUM(SUM(n)) OVER (PARTITION BY rule_number, column_number) AS p
  FROM sqlmine_fuzzy_counts
  GROUP BY rule_number, column_number, class_number
), wholes AS (
  SELECT
    rule_number, column_number, -SUM(n * LN(p)) AS whole,
    0.6 * SQRT(GREATEST(COUNT(CASE WHEN n >= 0.5 THEN 1 END) - 1, 1)) AS price
  FROM classes
  GROUP BY rule_number, column_number
), terms AS (
  SELECT rule_number, column_number, term, SUM(n) AS n, -SUM(n * LN(p)) AS part
  FROM (
    SELECT *, n / SUM(n) OVER (PARTITION BY rule_number, column_number, term) AS p
    FROM sqlmine_fuzzy_counts
  ) AS shares
  GROUP BY rule_number, column_number, term
)
SELECT
  rule_number, column_number, term, n / SUM(n) OVER siblings AS share,
  whole - (SUM(part) OVER siblings) - price * ((COUNT(*) OVER siblings) - 1) AS gain
FROM terms
JOIN wholes USING (rule_number, column_number)
WINDOW siblings AS (PARTITION BY rule_number, column_number)
ORDER BY rule_number ASC, column_number ASC, term ASC;
SELECT * FROM sqlmine_gains;
SELECT CASE WHEN checksum BETWEEN 25.2e0 AND 25.2e0 THEN NULL
  ELSE ERROR('These numbers have changed, so the rules no longer hold. Train again.') END AS problem
FROM (SELECT COALESCE(SUM(SQRT(ABS("rule_number"))), 0)
  + COALESCE(SUM(SQRT(ABS("column_number"))), 0)
  + COALESCE(SUM(SQRT(ABS("term"))), 0)
  + COALESCE(SUM(SQRT(ABS("share"))), 0)
  + COALESCE(SUM(SQRT(ABS("gain"))), 0) AS checksum FROM sqlmine_gains) AS summed;

-- Step 8. Refine each rule by the column that gains most
CREATE OR REPLACE TEMP TABLE sqlmine_firing_2 AS
-- AND is a product: a row fires a refined rule by its strength so far times its membership of the new
-- term. What fires only faintly is dropped.
WITH refinements AS (
  SELECT * FROM (VALUES
    (1, 1, 1, 1),
    (1, 1, 2, 2),
    (1, 1, 3, 3)
  ) AS given(rule_number, column_number, term, refined)
)
SELECT refined AS rule_number, row_id, class_number, n, strength * degree AS strength
FROM sqlmine_firing
JOIN refinements USING (rule_number)
JOIN sqlmine_memberships USING (row_id, column_number, term)
WHERE strength * degree > 0.01 + 1e-9;
-- These steps repeat with the refined rules, for as long as a column gains.

-- Step 9. Weigh each rule by all the rows
-- How strongly the rows of each class fire each rule. A rule's weight for a class is that class's share.
WITH memberships AS (
  SELECT
    label,
    CASE WHEN "internal" >= 3 THEN 0 WHEN "internal" > 1 THEN (3 - "internal") / (3 - 1) ELSE 1 END
      AS "is_internal_low",
    CASE WHEN "internal" <= 1 THEN 0 WHEN "internal" < 3 THEN ("internal" - 1) / (3 - 1) ELSE 1 END
      * CASE WHEN "internal" >= 7 THEN 0 WHEN "internal" > 3 THEN (7 - "internal") / (7 - 3)
      ELSE 1 END AS "is_internal_medium",
    CASE WHEN "internal" <= 3 THEN 0 WHEN "internal" < 7 THEN ("internal" - 3) / (7 - 3) ELSE 1 END
      AS "is_internal_high"
  FROM sqlmine_rows
)
SELECT
  label,
  UNNEST([1, 2, 3]) AS rule_number,
  UNNEST([SUM("is_internal_low"), SUM("is_internal_medium"), SUM("is_internal_high")]) AS n
FROM memberships
GROUP BY label;

-- Scoring
WITH sqlmine_inputs AS (
  -- The features, with NULL for a missing value.
  SELECT "student", "internal", "external", "result",
    CAST("internal" AS DOUBLE) AS x_internal
  FROM "students"
), sqlmine_graded AS (
  -- Membership of each term. A missing value drops out of the product.
  -- A rule fires as strongly as the product of its memberships.
  -- Each rule's strength, times the class's share of that rule.
  SELECT *,
    5e-07
      + 1e0 * CASE WHEN x_internal >= 3 THEN 0 WHEN x_internal > 1 THEN (3 - x_internal) / (3 - 1)
        ELSE 1 END
      + 1e0 * (CASE WHEN x_internal <= 1 THEN 0 WHEN x_internal < 3 THEN (x_internal - 1) / (3 - 1)
        ELSE 1 END * CASE WHEN x_internal >= 7 THEN 0
        WHEN x_internal > 3 THEN (7 - x_internal) / (7 - 3) ELSE 1 END) AS grade_Fail,
    5e-07
      + 1e0 * CASE WHEN x_internal <= 3 THEN 0 WHEN x_internal < 7 THEN (x_internal - 3) / (7 - 3)
        ELSE 1 END AS grade_Pass
  FROM sqlmine_inputs
), sqlmine_probabilities AS (
  -- The probability of each class.
  SELECT *,
    grade_Fail / (grade_Fail + grade_Pass) AS p_Fail,
    grade_Pass / (grade_Fail + grade_Pass) AS p_Pass
  FROM sqlmine_graded
)
SELECT "student", "internal", "external", "result",
  CASE WHEN p_Pass > p_Fail + 1e-10 THEN 'Pass' ELSE 'Fail' END AS prediction,
  GREATEST(p_Fail, p_Pass) AS probability
FROM sqlmine_probabilities;
