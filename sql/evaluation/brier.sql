-- A row's Brier score: the sum over the classes of (probability - outcome)^2, where its own class's outcome is 1.
-- Multiplied out, that takes only the sum of the squared probabilities, and the share of its own class.
($squares - 2 * $share + 1) / $scale
