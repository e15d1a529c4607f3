"""Each family against the baseline that its paper names."""
