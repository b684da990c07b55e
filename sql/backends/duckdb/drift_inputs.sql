-- The features of the rows that sqlmine_drift has scored.
SELECT UNNEST(sqlmine_inputs), sqlmine_shares
FROM (SELECT $reader(sqlmine_row) AS sqlmine_inputs, sqlmine_shares FROM $scored) AS called
