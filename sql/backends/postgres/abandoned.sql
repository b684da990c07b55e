-- Work tables and views whose session has ended. Their names hold its process id.
SELECT oid::regclass::text, relkind = 'v' FROM pg_class
WHERE relnamespace = to_regnamespace(quote_ident(current_schema())) AND relkind IN ('r', 'v')
  AND pg_has_role(relowner, 'USAGE')
  AND substring(relname FROM '^sqlmine_.*_work([0-9]{1,9})$')::int
    <> ALL (SELECT pid FROM pg_stat_get_activity(NULL))
  AND relname ~ '^sqlmine_.*_work[0-9]{1,9}$'
