-- Of the rows to be cut, those whose value is missing: in one class, and in all.
SUM(CASE WHEN place IS NULL THEN $n ELSE 0 END)
