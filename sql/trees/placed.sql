WITH placed AS MATERIALIZED (
  $placed
)
