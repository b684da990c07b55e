-- The active version of a model, with an argument for each column.
BEGIN
  IF $route($model) = $id THEN
    RETURN $result;
  END IF;
  -- The caller's snapshot has another version.
  RETURN (SELECT $predict($model, sqlmine_row.*) FROM (SELECT $columns) AS sqlmine_row);
END
