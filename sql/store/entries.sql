-- The versions that have not been dropped.
SELECT name, version, id, active FROM $versions WHERE algorithm IS NOT NULL ORDER BY name ASC, version ASC
