"""The methods that see a row as a vector: logistic regression, support vector machines and the network."""
