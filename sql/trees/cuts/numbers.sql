-- A number's place is its value.
SELECT $keys, value AS place, label, n FROM $numbers
