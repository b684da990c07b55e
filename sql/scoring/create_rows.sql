CREATE TABLE $name (
  $columns
)
