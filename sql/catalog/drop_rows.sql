-- A model's training rows go with it.
DROP TABLE IF EXISTS $kept
