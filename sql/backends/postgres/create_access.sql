-- The models that have been opened or closed to PUBLIC. Other grants are ordinary privileges on functions.
CREATE TABLE $access (name TEXT PRIMARY KEY, everyone BOOLEAN NOT NULL);
-- The parameters of the versions that the reader may call.
CREATE VIEW $definitions WITH (security_barrier) AS
SELECT id, definition
FROM $versions
WHERE has_function_privilege(to_regprocedure($prefix || id || '_predict(FLOAT8[], TEXT[])'), 'EXECUTE')
