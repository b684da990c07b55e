-- Each term's weights for each fold, learnt from the other folds. The last fold has no rows, so it learns from all.
WITH unnested AS (
  SELECT fold, label, weight, $each AS term
  FROM $rows
), counted AS (
  SELECT fold, $term AS term, COUNT(*) AS row_count, SUM(weight) AS n,
    $counts
  FROM unnested
  GROUP BY fold, $term
), folds AS (
  $folds
), others AS (
  SELECT folds.fold, code, term, SUM(n) AS n,
    $sums
  FROM counted
  JOIN $vocabulary USING (term)
  JOIN folds ON folds.fold <> counted.fold
  GROUP BY folds.fold, code, term
  HAVING SUM(counted.row_count) >= $fewest
)
SELECT fold, code, term,
  $weights
FROM others
WINDOW fold_terms AS (PARTITION BY fold)
