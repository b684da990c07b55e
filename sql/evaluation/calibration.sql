-- Are the probabilities honest? Of the rows that were given about 0.3, about 30 % should be of the class.
WITH binned AS (
  -- Ten bins of equal width, each with its upper end. PostgreSQL refuses arithmetic that underflows.
  SELECT
    label, hits, hits + misses AS n,
    CASE WHEN score > 1e-100 THEN score ELSE 0 END AS score,
    CAST(GREATEST(CEIL(score * 10 - 1e-9), 1) AS INTEGER) AS bin
  FROM $ranked
)
SELECT
  label, bin, CAST(SUM(n) AS BIGINT) AS "rows",
  SUM(n * score) / SUM(n) AS predicted,
  SUM(hits) / SUM(n) AS observed
FROM binned
GROUP BY label, bin
ORDER BY label ASC, bin ASC
