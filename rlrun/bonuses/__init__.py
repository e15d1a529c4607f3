"""The options of the `bonus` group: rewards for what is new."""
