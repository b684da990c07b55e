-- The active version of a model, with an argument for each column.
CREATE OR REPLACE FUNCTION $name(
  $arguments
) RETURNS $returns
LANGUAGE sql STABLE PARALLEL SAFE AS $body
