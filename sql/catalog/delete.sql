-- Forget a model and all its versions.
DELETE FROM $versions WHERE name = $name
