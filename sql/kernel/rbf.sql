-- The radial basis function: 1 for the same point, and falling towards 0 with the squared distance.
-- The cap keeps EXP from underflowing, which is an error on PostgreSQL.
EXP(-LEAST($gamma * $squared_distance, 100))
