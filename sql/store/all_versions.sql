-- Every number that has been given out.
SELECT name, version, id, active, algorithm IS NULL AS dropped FROM $versions ORDER BY name ASC, version ASC
