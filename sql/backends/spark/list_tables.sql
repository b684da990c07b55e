SHOW TABLES IN $database LIKE $pattern
