-- A model's own table goes with it.
DROP TABLE IF EXISTS $kept
