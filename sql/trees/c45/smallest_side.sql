-- Each side of a cut must hold a tenth of an average class: at least the smallest leaf, and at most 25 rows.
GREATEST(LEAST(0.1 * $size / $classes, 25), $smallest_leaf) - 1e-6
