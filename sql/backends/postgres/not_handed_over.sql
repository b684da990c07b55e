-- sqlmine's objects that belong to another role than the catalog's owner, and that the current role can give to it.
SELECT object
FROM (
  SELECT 'TABLE ' || CAST(oid AS REGCLASS) AS object, relowner AS owner, relnamespace AS schema
  FROM pg_class
  WHERE relname = ANY(CAST($tables AS NAME[]))
  UNION ALL
  SELECT 'FUNCTION ' || CAST(oid AS REGPROCEDURE), proowner, pronamespace
  FROM pg_proc
  WHERE proname = ANY(CAST($functions AS NAME[]))
) AS objects
WHERE schema = to_regnamespace(quote_ident(current_schema()))
  AND pg_get_userbyid(owner) <> $owner AND pg_has_role(owner, 'USAGE')
