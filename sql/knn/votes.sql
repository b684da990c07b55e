-- Keep the k nearest, with any that tie with the k-th, and count their votes.
SELECT $keys, $votes
FROM $sorted
WHERE $is_neighbour
GROUP BY $keys
