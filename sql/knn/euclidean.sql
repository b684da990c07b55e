-- Euclidean distance, the straight line between two points: SQRT((x1 - y1)^2 + (x2 - y2)^2 + ...).
-- The sum has a squared_difference.sql for each numeric feature.
SQRT($sum_of_squares)
