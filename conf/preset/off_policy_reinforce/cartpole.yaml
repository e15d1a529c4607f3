# @package _global_
steps: 120_000
optimizer:
  final_lr_fraction: 0.0
