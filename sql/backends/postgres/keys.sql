-- The columns of the primary key, and those that are unique by themselves.
SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
WHERE indrelid = to_regclass($table) AND (indisprimary OR (indisunique AND indnkeyatts = 1))
