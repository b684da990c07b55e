-- The active version makes way for a new one.
UPDATE $versions SET active = FALSE WHERE name = $name AND active
