-- A table that is part of a model.
CREATE TABLE $kept AS SELECT * FROM $rows
