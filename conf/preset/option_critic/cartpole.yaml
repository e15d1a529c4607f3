# @package _global_
steps: 100_000
eval:
  every: 25_000
