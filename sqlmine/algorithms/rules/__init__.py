"""The methods whose model is a set of IF-THEN rules."""
