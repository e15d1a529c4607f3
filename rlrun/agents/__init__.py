"""One file for each update rule."""
