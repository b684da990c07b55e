-- One version of a name is active, and it comes last in the order of activation.
UPDATE $versions
SET active = (id = $id),
  activation = CASE WHEN id = $id THEN $activation ELSE activation END
WHERE name = $name AND (active OR id = $id)
