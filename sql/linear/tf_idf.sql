-- Each word is a term. Its input is TF * IDF, scaled so that each text's squared inputs add up to 1.
SELECT row_id, $term AS term, n * idf / SQRT(SUM(n * idf * n * idf) OVER (PARTITION BY row_id)) AS x
FROM (
  $counts
) AS counts
JOIN $idfs USING (code)
