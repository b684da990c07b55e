-- The name and the category of each of these types and, for an array, of its items.
SELECT
  CAST(whole.oid AS BIGINT), whole.typname, whole.typcategory,
  CASE WHEN whole.typcategory = 'A' THEN ARRAY[CAST(item.typname AS TEXT), CAST(item.typcategory AS TEXT)] END
FROM pg_type AS whole
LEFT JOIN pg_type AS item ON item.oid = whole.typelem
WHERE whole.oid = ANY(CAST(STRING_TO_ARRAY($oids, ',') AS OID[]))
