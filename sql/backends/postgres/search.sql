SELECT $outputs INTO $variables FROM (
  $found
) AS searched;
