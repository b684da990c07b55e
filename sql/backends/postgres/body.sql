DECLARE
  $variables
BEGIN
  $steps
  RETURN $result;
END
