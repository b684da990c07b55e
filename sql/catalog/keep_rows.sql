-- A model's own copy of its training rows.
CREATE TABLE $kept AS SELECT * FROM $rows
