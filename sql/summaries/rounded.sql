-- A score to four decimals, so that the order of a sum cannot decide a split, and a rule is easy to read.
CAST(FLOOR($score * 10000 + 0.5) AS DOUBLE) / 10000
