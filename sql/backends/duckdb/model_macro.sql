-- One version of one model, over the row r.
CREATE OR REPLACE MACRO $name(r) AS
$body
