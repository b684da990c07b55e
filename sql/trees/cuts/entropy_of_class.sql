-- A class has n of `size` rows. Summed over the classes, this is size times their entropy.
CASE WHEN $n > 0 THEN $n * LOG2($size / $n) ELSE 0 END
