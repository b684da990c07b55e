-- The features of the row r. With a second argument: TRUE, or the error for a column that cannot be read.
-- With none: the text of the query that counts rows for sqlmine_drift.
CREATE OR REPLACE MACRO $name(r) AS
$features,
(r, checking) AS
$check,
() AS
$drift
