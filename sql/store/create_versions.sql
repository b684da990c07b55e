-- A row per version of a model. The SQL functions can be rebuilt from `definition`, which is JSON.
-- A dropped version keeps a row with no definition, so that its number is not given out again.
-- `activation` rises each time that a version of the model is made active.
CREATE TABLE $versions (
  name VARCHAR NOT NULL,
  version INTEGER NOT NULL,
  id VARCHAR NOT NULL,
  active BOOLEAN NOT NULL,
  algorithm VARCHAR,
  target VARCHAR,
  features VARCHAR[],
  options VARCHAR,
  row_count BIGINT,
  trained_at TIMESTAMP,
  definition VARCHAR,
  steps VARCHAR,
  activation INTEGER
)
