-- The version of this model that was active most recently, of those that have not been dropped.
SELECT name, version, id, active
FROM $versions
WHERE name = $name AND algorithm IS NOT NULL
ORDER BY activation DESC NULLS LAST, version DESC
LIMIT 1
