-- The active version of a model, with an argument for each column.
CREATE OR REPLACE FUNCTION $name(
  $arguments
) RETURNS $returns
RETURN $body
