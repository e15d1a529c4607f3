# @package _global_
steps: 100_000
optimizer:
  lr: 0.05
  final_lr_fraction: 0.0
algo:
  average_lr: 0.002
