-- The z-score: how many standard deviations a number lies above its mean.
($x - $mean) / $deviation
