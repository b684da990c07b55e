-- A multiple of a power of two. Sums of such numbers are exact, whatever the order of the rows.
ROUND($value * $scale) / $scale
