-- The last number given to a version of this model, and the last place in its order of activation.
SELECT COALESCE(MAX(version), 0) AS version, COALESCE(MAX(activation), 0) AS activation
FROM $versions
WHERE name = $name
