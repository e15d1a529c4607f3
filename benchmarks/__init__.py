"""Timings and scores. docs/benchmarks.md gives the commands and their results."""
