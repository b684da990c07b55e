-- One version of a model, unless it has been dropped.
SELECT name, version, id, active FROM $versions WHERE name = $name AND $wanted AND algorithm IS NOT NULL
