"""What every layer shares: the protocols, `Rollout`, spaces, declared state and errors."""
