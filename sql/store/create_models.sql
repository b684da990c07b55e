-- The public list of models. Times are in UTC.
CREATE VIEW $models AS
SELECT name, version, active, algorithm, target, features, options, row_count AS "rows", trained_at
FROM $versions
WHERE algorithm IS NOT NULL
