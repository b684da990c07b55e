-- The rows of each category in each class.
WITH labelled AS NOT MATERIALIZED (
  $rows
)
$counts
