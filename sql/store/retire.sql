-- Forget all of a version but its name, its number and its random id.
UPDATE $versions
SET active = FALSE, algorithm = NULL, target = NULL, features = NULL, options = NULL, row_count = NULL,
  trained_at = NULL, definition = NULL, steps = NULL, activation = NULL
WHERE $dropped
