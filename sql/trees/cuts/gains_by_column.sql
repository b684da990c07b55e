-- gain = (size * impurity(node) - low * impurity(low side) - high * impurity(high side)) / size
SELECT $keys, place AS cut, ($node
  - $low
  - $high) / size AS gain$more
FROM $sides WHERE low < size
  AND $is_not_last
  AND LEAST(low, size - low) >= $smallest_side
