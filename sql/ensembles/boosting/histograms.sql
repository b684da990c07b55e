-- Finds each row's node once, for all the features.
WITH placed AS MATERIALIZED (
  $placed
)
$histograms
