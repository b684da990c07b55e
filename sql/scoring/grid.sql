(
  -- Every pair of a value across and a value up.
  SELECT * FROM ($across) AS across CROSS JOIN ($up) AS up
) AS grid
