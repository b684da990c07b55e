-- On a large table each tree keeps a row with some chance, and the row then stands for 1 / chance rows.
SELECT node, row_id, share AS weight
FROM (SELECT *, $weight AS share FROM (SELECT *, $chance AS chance FROM $rows) AS odds) AS candidates
CROSS JOIN ($trees) AS trees
WHERE $random < chance
