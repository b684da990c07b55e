SELECT $keys, place, label, n FROM $categories LEFT JOIN places USING ($matched)
