DELETE FROM $access WHERE name = $name
