-- The hint moves no rows. It has Spark compile this query apart from the one that reads it,
-- whose code is then the same at every depth, and is compiled only once.
SELECT /*+ COALESCE(100000) */ * FROM (
  $rows
) AS own_stage
