-- How far one row moves F1, times the number of rows. The variance of these is that of F1 (the delta method).
-- `actual` and `predicted` are 1 for the positive class, and `size` is the mean of their sum.
(2 * $actual * $predicted - $f_score * ($actual + $predicted)) / $size
