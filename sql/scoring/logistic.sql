-- The logistic function turns log-odds into a probability: 0 gives a half, and large ones nearly 1.
1 / (1 + EXP(-$log_odds))
