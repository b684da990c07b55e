-- Matthews's correlation between the actual and the predicted class. It is 0 if all rows get one label.
(tp * tn - fp * fn) / SQRT(GREATEST((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn), 1))
