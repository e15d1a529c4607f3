# @package _global_
steps: 60_000
optimizer:
  lr: 3.0e-4
