-- Each class's share of the node, of the low side and of the high side.
SELECT *, total / size AS p, $n_low / low AS p_low, $n_high / (size - low) AS p_high
FROM $sides WHERE low < size
  AND $is_not_last
