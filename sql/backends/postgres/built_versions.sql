-- The versions of a model whose functions exist, the most recently active first.
-- A version that holds training rows runs as its owner.
SELECT version, id, active, algorithm IS NULL AS dropped, prosecdef AS holds_rows
FROM $versions
JOIN pg_proc ON proname = CAST('sqlmine_a_' || id || '_predict' AS NAME)
WHERE name = $name AND pronamespace = to_regnamespace(quote_ident(current_schema()))
ORDER BY activation DESC NULLS LAST, version DESC
