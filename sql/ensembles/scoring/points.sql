-- The rows to score, numbered by their values, so that each reading of this query gives the same numbers.
SELECT *, $row_number AS sqlmine_point FROM $points
