-- Order the groups. All the rows of a group share its place.
SELECT *, DENSE_RANK() OVER (ORDER BY $order) AS split_place
FROM $rows
