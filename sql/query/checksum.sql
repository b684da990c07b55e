-- It changes when a row moves from one count to another, which a plain sum would not. It cannot overflow.
COALESCE(SUM(SQRT(ABS($column))), 0)
