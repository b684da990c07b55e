INSERT INTO $name
$rows
