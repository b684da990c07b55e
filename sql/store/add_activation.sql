-- Format 2 keeps the order in which a model's versions were active.
ALTER TABLE $versions ADD COLUMN activation INTEGER
