-- The version of this model that was active most recently, of those that have not been dropped.
-- A candidate has never been active.
SELECT name, version, id, active
FROM $versions
WHERE name = $name AND algorithm IS NOT NULL AND activation IS NOT NULL
ORDER BY activation DESC, version DESC
LIMIT 1
