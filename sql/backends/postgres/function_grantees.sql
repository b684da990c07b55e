-- Those of these functions that exist, and who besides the owner may call each.
SELECT
  CAST(proname AS TEXT),
  ARRAY(
    SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE quote_ident(pg_get_userbyid(grantee)) END
    FROM aclexplode(COALESCE(proacl, acldefault('f', proowner)))
    WHERE grantee <> proowner
  )
FROM pg_proc
WHERE proname = ANY(CAST($names AS NAME[])) AND pronamespace = to_regnamespace(quote_ident(current_schema()))
