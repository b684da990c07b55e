-- Who besides the owner has a privilege on this table.
SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE quote_ident(pg_get_userbyid(grantee)) END, privilege_type
FROM pg_class, aclexplode(relacl)
WHERE oid = to_regclass($table) AND grantee <> relowner
