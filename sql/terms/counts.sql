-- Each row becomes a row per term. Those in the vocabulary are counted.
SELECT $keys, code, term, n
FROM (
  SELECT $keys, $term AS term, $n AS n
  FROM (SELECT $columns, $each AS term FROM $rows) AS unnested
  GROUP BY $keys, $term
) AS counted
JOIN $vocabulary USING (term)
