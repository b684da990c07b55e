-- The rows and their residuals in each node, feature and bin.
WITH placed AS MATERIALIZED (
  $placed
)
$histograms
