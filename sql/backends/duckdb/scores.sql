-- Each row's probability of the positive class or, without one, of every class that occurs.
SELECT actual, label, COALESCE(shares[LIST_POSITION(classes, label)], 0) AS score
FROM $scored
CROSS JOIN (SELECT DISTINCT COALESCE(positive, actual) AS label FROM $scored) AS labels
