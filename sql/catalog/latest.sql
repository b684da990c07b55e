-- The last number given to a version of this model.
SELECT MAX(version) AS version FROM $versions WHERE name = $name
