-- A new version, which is active.
INSERT INTO $versions (
  name, version, id, active, algorithm, target, features, options, row_count, trained_at, definition,
  steps, activation
) VALUES (
  $row
)
