-- The next place in a model's order of activation.
(SELECT COALESCE(MAX(activation), 0) + 1 FROM $versions WHERE name = $name)
