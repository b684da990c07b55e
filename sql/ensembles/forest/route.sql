-- Each row moves to a child of its node. A number goes high if its bin is above the cut, and a category
-- if `marks` has an x at its code. A child that is a leaf is NULL here, and its rows are done.
SELECT child AS node, row_id, weight
FROM (
  SELECT row_id, placed.weight,
    CASE
      WHEN $code = 0 THEN if_missing
      WHEN $code > cut THEN high_child
      WHEN SUBSTR(marks, $category, 1) = 'x' THEN high_child
      ELSE low_child
    END AS child
  FROM $rows AS placed
  JOIN $coded AS coded USING (row_id)
  JOIN ($splits) AS splits USING (node)
) AS moved
WHERE child IS NOT NULL
