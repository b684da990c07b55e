-- Two categories differ in two one-hot coordinates, and one that no other row has differs in one.
-- But such a category counts as missing if any other row lacks a value.
CASE
  WHEN $same THEN 0
  WHEN $shared = 0 AND $lacking = 0 THEN 1
  WHEN $shared = 0 AND $other IS NULL THEN 0
  ELSE 2
END
