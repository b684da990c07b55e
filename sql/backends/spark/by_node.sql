-- The hint moves no rows. It has Spark compile this query apart from the counting, whose code is then the same at
-- every depth. With each partition in order, the counts that are being added to fit the processor's cache.
SELECT /*+ COALESCE(100000) */ * FROM (
  $rows
) AS in_nodes
SORT BY $node
