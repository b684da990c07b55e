-- The dropped versions whose objects remain, though no snapshot from before the drop does.
-- A row's xmin is the transaction that dropped it, and an older transaction has a greater age.
WITH readers AS (
  SELECT backend_xmin AS oldest FROM pg_stat_activity
  WHERE pid <> pg_backend_pid() AND (datname = current_database() OR datname IS NULL) AND usesysid IS NOT NULL
  UNION ALL
  SELECT xmin FROM pg_replication_slots  -- a replica's readers, with hot_standby_feedback
)
SELECT name, version, id, active
FROM $versions AS dropped
WHERE algorithm IS NULL
  AND to_regprocedure($prefix || id || '_predict(FLOAT8[], TEXT[])') IS NOT NULL
  AND AGE(dropped.xmin) > (SELECT COALESCE(MAX(AGE(oldest)), -1) FROM readers)
