-- Gini impurity, over rows that each hold one class's share p: 1 - SUM(p * p).
-- It is the chance that two rows drawn at random differ in their class.
1 - SUM($p * $p)
