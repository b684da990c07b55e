-- Softmax makes each class's probability proportional to EXP(score). This is its numerator; share.sql divides.
-- Subtracting the best score changes no share, and keeps EXP from overflowing.
-- Below -700 it would underflow, which is an error on PostgreSQL.
CASE WHEN $score - $best < -700 THEN 0 ELSE EXP($score - $best) END
