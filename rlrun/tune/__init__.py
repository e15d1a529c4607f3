"""`rlrun tune`: a search over settings, on Optuna."""
