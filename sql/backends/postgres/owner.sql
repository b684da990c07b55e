-- The role that owns the catalog. A new one goes to the schema's owner, if the current role is a member of it.
SELECT CAST(rolname AS TEXT), pg_has_role(oid, 'USAGE')
FROM pg_roles
WHERE oid = COALESCE(
  (
    SELECT relowner FROM pg_class
    WHERE relname = 'sqlmine_catalog' AND relnamespace = to_regnamespace(quote_ident(current_schema()))
  ),
  (
    SELECT nspowner FROM pg_namespace
    WHERE nspname = current_schema() AND pg_has_role(nspowner, 'USAGE')
      AND pg_get_userbyid(nspowner) <> 'pg_database_owner'
  ),
  CAST(to_regrole(quote_ident(current_user)) AS OID)
)
