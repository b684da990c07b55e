-- Forget all of a version but its number.
UPDATE $versions
SET active = FALSE, algorithm = NULL, target = NULL, options = NULL, definition = NULL, steps = NULL
WHERE id = $id
