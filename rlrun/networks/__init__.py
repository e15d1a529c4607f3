"""The options of the `network` group, and what is built around them."""
