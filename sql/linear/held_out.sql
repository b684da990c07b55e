-- About a quarter of the rows. The late digits of a margin are as good as random, and alike on every engine.
SELECT row_id, ABS(CAST(FLOOR($margin * 9973) AS BIGINT)) % 4 = 0 AS held_out
FROM $margins
