COALESCE(label = (SELECT MIN(positive) FROM $scored), TRUE)
