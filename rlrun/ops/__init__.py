"""The maths, as small pure functions."""
