"""Making, checking and stepping environments: the only layer that knows about resets."""
