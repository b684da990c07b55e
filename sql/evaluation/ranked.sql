-- For each class and each probability that it was given: the rows that score that much or more, split
-- into those of the class (true positives) and the others (false positives).
WITH scores AS (
  $scores
), tied AS (
  SELECT
    label, score,
    CAST(COUNT(CASE WHEN actual = label THEN 1 END) AS DOUBLE) AS hits,
    CAST(COUNT(CASE WHEN actual <> label THEN 1 END) AS DOUBLE) AS misses
  FROM scores
  GROUP BY label, score
)
SELECT *, SUM(hits) OVER above AS tp, SUM(misses) OVER above AS fp, COUNT(*) OVER above AS place
FROM tied
WINDOW above AS (PARTITION BY label ORDER BY score DESC ROWS UNBOUNDED PRECEDING)
