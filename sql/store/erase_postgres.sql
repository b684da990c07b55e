-- Copy the table without its old rows, and renew its statistics. It does not wait for readers.
VACUUM (FULL, ANALYZE, SKIP_LOCKED) $versions
