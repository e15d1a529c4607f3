# For algorithms that learn from each rollout once.
_target_: null
