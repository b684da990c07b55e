-- A query where a table is expected.
(
  $query
) AS $name
