-- Bayes's rule: P(class | row) = P(class) * P(row | class) / P(row).
-- The naive part is that the likelihood, P(row | class), is the product of each P(value | class).
-- The evidence, P(row), is the sum of prior * likelihood over the classes.
$prior * $likelihood / $evidence
