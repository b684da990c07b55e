-- The rows, each with its scores.
$rows
JOIN $scores USING ($row)
