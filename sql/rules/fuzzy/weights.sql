-- How strongly the rows of each class fire each rule. A rule's weight for a class is that class's share.
SELECT
  label,
  $sums
FROM $fired
GROUP BY label
