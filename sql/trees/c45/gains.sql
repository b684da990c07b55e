-- gain = sum over the known branches of share(branch) * (entropy(known rows) - entropy(branch))
-- Split information is the entropy of the branches' sizes, with the unknown rows as one more branch.
SELECT node, attribute, SUM(n) AS size, SUM(p * $saved) AS gain,
  $entropy AS split_information
FROM branch_shares JOIN nodes USING ($keys)
GROUP BY node, attribute
-- An attribute is a candidate if two of its branches are large enough.
HAVING COUNT(CASE WHEN n >= $smallest_leaf - 1e-6 THEN value END) >= 2
