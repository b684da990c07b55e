-- The hash that decides a row's fold. Copies of one value share it, or each would give away the label of the others.
-- A value with very many copies is a category, which new rows will have too, so those are spread over the folds.
CASE
  WHEN COUNT(*) OVER (PARTITION BY $key) <= $most THEN $key
  ELSE MD5(CONCAT($key, CAST($copy AS VARCHAR)))
END
