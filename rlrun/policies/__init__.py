"""Ways of acting. A policy is all that evaluation and `load_policy` need."""
