# @package _global_
steps: 20_000
eval:
  every: 0
  episodes: 1
