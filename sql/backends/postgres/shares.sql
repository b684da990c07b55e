-- The probabilities by label.
(SELECT JSONB_OBJECT_AGG(label, p) FROM UNNEST($shares, $labels) AS shares(p, label))
