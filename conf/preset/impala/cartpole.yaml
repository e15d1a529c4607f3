# @package _global_
steps: 150_000
optimizer:
  final_lr_fraction: 0.0
