-- A table's columns and their types, as SQL spells them.
SELECT quote_ident(attname), format_type(atttypid, atttypmod) FROM pg_attribute
WHERE attrelid = to_regclass($table) AND attnum > 0 AND NOT attisdropped ORDER BY attnum
