-- gain = impurity(node) - share(low) * impurity(low) - share(high) * impurity(high)
SELECT $keys, place AS cut, $node - SUM(n_low) / SUM(total) * $low
  - SUM(total - n_low) / SUM(total) * $high AS gain$more
FROM side_shares GROUP BY $keys, place
HAVING LEAST(SUM(n_low), SUM(total - n_low)) >= $smallest_side
