-- Each fold's ROC AUC: the chance that a row of the class outranks another row, where a tie counts half.
WITH scores AS (
  $scores
), tied AS (
  SELECT
    part, label, score,
    CAST(COUNT(CASE WHEN actual = label THEN 1 END) AS DOUBLE) AS hits,
    CAST(COUNT(CASE WHEN actual <> label THEN 1 END) AS DOUBLE) AS misses
  FROM scores
  GROUP BY part, label, score
), ranked AS (
  SELECT *, SUM(hits) OVER (PARTITION BY part, label ORDER BY score DESC ROWS UNBOUNDED PRECEDING) AS tp
  FROM tied
), areas AS (
  SELECT part, SUM(misses * (tp - hits / 2)) / NULLIF(SUM(hits) * SUM(misses), 0) AS roc_auc
  FROM ranked
  GROUP BY part, label
)
SELECT part, AVG(roc_auc) AS roc_auc
FROM areas
GROUP BY part
