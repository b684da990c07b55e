-- A new version.
INSERT INTO $versions VALUES (
  $row
)
