-- A new version. A candidate is not active, and has no place in the order of activation.
INSERT INTO $versions (
  name, version, id, active, algorithm, target, features, options, row_count, trained_at, definition,
  steps, activation
) VALUES (
  $row
)
