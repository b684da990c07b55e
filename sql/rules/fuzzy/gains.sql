-- The information that a rule gains when a column refines it, with a new rule per term.
-- Information is rows times entropy, in nats. Each new rule has a price, which is higher among more classes.
WITH classes AS (
  SELECT
    rule_number, column_number, SUM(n) AS n,
    SUM(n) / SUM(SUM(n)) OVER (PARTITION BY rule_number, column_number) AS p
  FROM $counts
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
    SELECT *, n / SUM(n) OVER (PARTITION BY rule_number, column_number, term) AS p FROM $counts
  ) AS shares
  GROUP BY rule_number, column_number, term
)
SELECT
  rule_number, column_number, term, n / SUM(n) OVER siblings AS share,
  whole - (SUM(part) OVER siblings) - price * ((COUNT(*) OVER siblings) - 1) AS gain
FROM terms
JOIN wholes USING (rule_number, column_number)
WINDOW siblings AS (PARTITION BY rule_number, column_number)
ORDER BY rule_number ASC, column_number ASC, term ASC
