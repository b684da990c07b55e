-- k-NN learns nothing but the rows themselves. Identical ones are stored once.
SELECT
  $cell AS cell,
  $sample_key AS sample_key,
  $values,
  $coordinates,
  $counts,
  COUNT(*) AS n
FROM $rows
GROUP BY $features
