WITH placed AS MATERIALIZED (
  $placed
)
$counts
