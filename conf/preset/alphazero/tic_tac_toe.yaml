# @package _global_
steps: 30_000
env:
  opponent: perfect
