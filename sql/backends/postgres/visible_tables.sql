-- The tables and views that an unqualified name can mean.
SELECT relname FROM pg_class
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND pg_table_is_visible(oid)
  AND relnamespace <> 'pg_catalog'::regnamespace
