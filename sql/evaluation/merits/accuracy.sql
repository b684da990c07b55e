-- Accuracy: the share of the rows that get their own label.
(tp + tn) / (tp + fp + fn + tn)
