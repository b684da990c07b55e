-- Each neighbour beside its query.
SELECT * FROM $sorted JOIN $queries USING (point) WHERE $is_neighbour
