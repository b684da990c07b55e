-- Balanced accuracy: the mean of the two classes' recalls.
(tp / (tp + fn) + tn / (tn + fp)) / 2
