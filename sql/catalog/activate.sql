-- One version of a name is active.
UPDATE $versions SET active = (id = $id) WHERE name = $name
