# @package _global_
steps: 100_000
optimizer:
  final_lr_fraction: 0.0
