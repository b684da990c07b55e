-- As gradient.sql, for the weight of each place of an array.
SELECT $keys, SUM(error * coordinate) AS gradient
FROM (
  SELECT
    $class,
    $error AS error,
    $coordinates
  FROM $errors
  JOIN (SELECT row_id, $array FROM $vectors) AS arrays USING (row_id)
) AS coordinates
GROUP BY $keys
ORDER BY $order
