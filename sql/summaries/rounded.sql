-- A score to four decimals, so that the order of a sum cannot decide a split, and a rule is easy to read.
-- A mean of rounded weights often ends in exactly a half, so the turning point lies just beside that.
CAST(FLOOR($score * 10000 + 0.500001) AS DOUBLE) / 10000
