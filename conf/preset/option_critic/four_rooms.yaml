# @package _global_
steps: 150_000
eval:
  every: 25_000
