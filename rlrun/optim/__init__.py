"""The options of the `optimizer` group, and target networks."""
