-- A cut after each place, for many classes. Gini needs only the sum of the squares of each side's class counts.
-- Moving n rows of a class to the low side raises that side's by n * (2 * reached - n), so absent classes cost nothing.
-- The high side's is SUM((total - n_low)^2) = total_squares - 2 * n_low_products + n_low_squares.
SELECT * FROM (
  SELECT $keys, place, SUM(n) OVER so_far AS low, SUM(n) OVER whole AS size,
    $missing_n OVER whole AS missing,
    $missing_products OVER whole AS n_missing_products,
    $missing_crossed OVER whole + 2 * SUM(crossed) OVER so_far AS n_missing_squares,
    SUM(squares) OVER so_far AS n_low_squares, SUM(products) OVER so_far AS n_low_products,
    SUM(products) OVER whole AS total_squares$next_place
  FROM (
    SELECT $keys, place, SUM(n) AS n,
      SUM(n * $n_missing) AS crossed,
      SUM(n * (2 * reached - n)) AS squares, SUM(n * total) AS products
    FROM (
      SELECT *, SUM(n) OVER (PARTITION BY $keys, label ORDER BY place ASC NULLS LAST) AS reached,
        $missing_n OVER (PARTITION BY $keys, label) AS n_missing,
        SUM(n) OVER (PARTITION BY $keys, label) AS total
      FROM ordered
    ) AS by_class GROUP BY $keys, place
  ) AS steps
  WINDOW whole AS (PARTITION BY $keys), so_far AS (PARTITION BY $keys ORDER BY place ASC NULLS LAST)
) AS summed WHERE place IS NOT NULL
