-- F1: the harmonic mean of precision and recall.
2 * tp / (2 * tp + fp + fn)
