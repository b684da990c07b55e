-- New values in a work table.
UPDATE $table
SET $changes
