-- A category's place is its rank.
SELECT $columns FROM $categories LEFT JOIN places USING ($keys)
