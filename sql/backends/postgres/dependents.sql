-- A user's object that needs a version's own table or functions.
SELECT pg_describe_object(classid, objid, 0)
FROM pg_depend
WHERE deptype = 'n' AND (refclassid, refobjid) IN (
  SELECT tableoid, oid FROM pg_class WHERE oid = to_regclass($table)
  UNION ALL
  SELECT tableoid, oid FROM pg_proc
  WHERE proname = ANY(CAST($functions AS NAME[])) AND pronamespace = to_regnamespace(quote_ident(current_schema()))
)
LIMIT 1
