-- The stored versions in order.
SELECT * FROM $models ORDER BY name ASC, version ASC
