-- The population stability index of each feature, from the share of its rows in each bin.
--   PSI = sum over bins of (actual - expected) * ln(actual / expected)
-- Bin 0 holds the missing values, and bin -1 the categories that the model does not know.
WITH bins AS (
  SELECT place, feature, rows_before, counts_as AS bin, SUM(share) AS share_before,
    SUM(n) AS n, SUM(CASE WHEN bin = -1 THEN n END) AS n_unseen,
    NULLIF(SUM(SUM(n)) OVER (PARTITION BY place), 0) AS rows_now
  FROM $bins
  GROUP BY place, feature, rows_before, counts_as
), shares AS (
  -- An empty bin counts as 0.01%, since 0 has no logarithm.
  SELECT *,
    GREATEST(share_before, 0.0001) AS expected,
    CASE WHEN rows_now > 0 THEN GREATEST(n / rows_now, 0.0001) END AS actual
  FROM bins
), pooled AS (
  -- A bin's share if old and new rows are alike.
  SELECT *, (rows_before * expected + rows_now * actual) / (rows_before + rows_now) AS alike
  FROM shares
), features AS (
  SELECT place, feature,
    SUM((actual - expected) * LN(actual / expected)) AS psi,
    MAX(CASE WHEN bin = 0 THEN share_before END) AS missing_before,
    MAX(CASE WHEN bin = 0 THEN n / rows_now END) AS missing_now,
    MAX(n_unseen / rows_now) AS unseen,
    -- A few rows have a large PSI by chance. The G-test tells, at a level that allows for the number of features.
    2 * SUM(rows_before * expected * LN(expected / alike) + rows_now * actual * LN(actual / alike)) AS g,
    CAST(GREATEST(COUNT(CASE WHEN share_before + n > 0 THEN 1 END) - 1, 1) AS DOUBLE) AS freedom,
    SQRT(2 * LN(CAST(COUNT(*) OVER () AS DOUBLE) / 0.05)) AS z
  FROM pooled
  GROUP BY place, feature
)
SELECT feature, ROUND(psi * 1e12) / 1e12 AS psi, missing_before, missing_now, unseen,
  -- The bound on g is Wilson and Hilferty's quantile of chi-squared.
  g > freedom * POWER(1 - 2 / (9 * freedom) + z * SQRT(2 / (9 * freedom)), 3)
    AND (psi >= 0.1 OR COALESCE(missing_now, 0) = 1) AS drifted
FROM features
ORDER BY place ASC
