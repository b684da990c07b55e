-- Whether the labels in $actual cannot be judged against $classes: none of them is a class,
-- or one is a class in another spelling, such as 'Yes' or 'yes.' for 'yes'. NULL without rows.
SELECT MAX(is_class) = 0 OR MAX(resembles - is_class) = 1 AS mismatch
FROM (
  SELECT
    MAX(CASE WHEN actual = label THEN 1 ELSE 0 END) AS is_class,
    MAX(
      CASE
        WHEN LOWER(TRIM(TRAILING '.' FROM TRIM(actual))) = LOWER(TRIM(TRAILING '.' FROM TRIM(label))) THEN 1
        ELSE 0
      END
    ) AS resembles
  FROM (SELECT DISTINCT actual FROM $actual WHERE actual IS NOT NULL) AS met
  CROSS JOIN $classes
  GROUP BY actual
) AS compared
