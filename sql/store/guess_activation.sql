-- Format 1 kept no such order. Each version was active when it was trained, and the active one comes last.
UPDATE $versions
SET activation = CASE WHEN active THEN (SELECT MAX(version) + 1 FROM $versions) ELSE version END
