-- Whether this transaction has read the table, a part of it, or a table that it is part of.
WITH RECURSIVE parts(oid) AS (
  SELECT CAST(to_regclass($table) AS OID)
  UNION
  SELECT inhrelid FROM pg_inherits JOIN parts ON inhparent = parts.oid
), wholes(oid) AS (
  SELECT oid FROM parts
  UNION
  SELECT inhparent FROM pg_inherits JOIN wholes ON inhrelid = wholes.oid
)
SELECT EXISTS (SELECT FROM pg_locks JOIN wholes ON relation = wholes.oid WHERE pid = pg_backend_pid())
