IF $condition THEN
  $first
ELSE
  $second
END IF;
