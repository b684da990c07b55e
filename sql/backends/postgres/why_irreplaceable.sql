-- Why deleting this relation's rows could reach other tables, or NULL.
SELECT CASE
  WHEN relkind NOT IN ('r', 'p') THEN 'it is not a table'
  WHEN relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = target.oid)
    THEN 'other tables inherit from it'
  WHEN EXISTS (
    SELECT FROM pg_constraint
    WHERE confrelid = target.oid OR confrelid IN (SELECT relid FROM pg_partition_tree(target.oid))
  ) THEN 'a foreign key refers to it'
END
FROM pg_class AS target
WHERE oid = to_regclass($table)
