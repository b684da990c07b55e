-- A multiple of a power of two. Sums of such numbers are exact, whatever the order of the rows.
FLOOR($value * $scale + 0.5) / $scale
