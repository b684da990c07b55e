"""Linear models, and the design matrix that kernel machines and networks share with them."""
