-- A version's documents in a newer format.
UPDATE $versions SET options = $options, definition = $definition, steps = $steps WHERE id = $id
