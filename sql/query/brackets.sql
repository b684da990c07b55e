-- A query where the template gives it a name.
(
  $query
)
