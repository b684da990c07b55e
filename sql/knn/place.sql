-- A stored point's place among the neighbours of a query, counted from 1.
ROW_NUMBER() OVER (PARTITION BY point ORDER BY $distance ASC)
