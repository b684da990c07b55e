-- How much a row is wanted in the sample: the size of its gradient, and a little for every row.
-- Drawing by this gives the sums of residuals the least variance (Ibragimov and Gusev 2019).
SQRT($squares + $least)
