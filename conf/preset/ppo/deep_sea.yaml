# @package _global_
steps: 60_000
eval:
  every: 20_000
