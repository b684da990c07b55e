-- Gain ratio of each attribute in each open node.
--   gain = share(known) * (entropy(known rows) - sum over branches of share(branch) * entropy(branch))
--   split information = entropy of the branches' sizes, with the unknown rows as one more branch
--   gain ratio = gain / split information
WITH nodes AS (
  $nodes
), branch_entropies AS (
  SELECT
    *,
    $cuts_tried AS cuts,
    $branch_entropy AS entropy,
    n / SUM(n) OVER whole AS share,
    SUM(n) OVER whole AS everything,
    SUM(CASE WHEN outcome IS NULL THEN n ELSE 0 END) OVER whole AS unknown_rows
  FROM $branches
  WINDOW whole AS (PARTITION BY node, column_number)
), candidates AS (
  -- An attribute is a candidate if two of its branches are large enough.
  SELECT
    node, column_number, attribute, cuts, everything,
    $class_totals,
    SUM(n) AS known,
    SUM(n * entropy) / SUM(n) AS entropy_after,
    -SUM(share * LN(share)) / LN(2) + CASE
      WHEN MAX(unknown_rows) > 0 THEN MAX(unknown_rows) / everything * LN(everything / MAX(unknown_rows)) / LN(2)
      ELSE 0
    END AS split_information
  FROM branch_entropies
  WHERE outcome IS NOT NULL
  GROUP BY node, column_number, attribute, cuts, everything
  HAVING COUNT(CASE WHEN n >= $smallest - 1e-6 THEN 1 END) >= 2
), gains AS (
  -- A number pays for the cuts that it could choose from: log2(cuts) / rows.
  SELECT
    node, column_number, attribute, cuts, split_information,
    known / everything * (
      $known_entropy
      - entropy_after
    ) - LN(COALESCE(cuts, 1)) / LN(2) / everything AS gain
  FROM candidates
), averages AS (
  SELECT
    gains.*,
    gain / split_information AS gain_ratio,
    AVG(CASE WHEN averaged THEN gain END) OVER (PARTITION BY gains.node) AS average_gain
  FROM gains
  JOIN nodes ON nodes.node = gains.node
  JOIN $attributes AS attributes ON attributes.tree = nodes.tree AND attributes.column_number = gains.column_number
  WHERE cuts IS NULL OR gain > 1e-6
), compared AS (
  -- Only an attribute of about average gain or more may win.
  SELECT
    *,
    gain >= average_gain - 1e-3 AND gain_ratio > 1e-6 AND gain_ratio + 1e-6 >= MAX(
      CASE WHEN gain >= average_gain - 1e-3 THEN gain_ratio END
    ) OVER (PARTITION BY node) AS is_best
  FROM averages
)
SELECT
  node, column_number, attribute, gain, average_gain, split_information, gain_ratio,
  -- The earlier column wins a tie.
  COALESCE(column_number = MIN(CASE WHEN is_best THEN column_number END) OVER (PARTITION BY node), FALSE) AS chosen
FROM compared
