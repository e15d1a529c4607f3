# @package _global_
steps: 20_000
algo:
  gamma: 1.0
optimizer:
  lr: 0.15
  final_lr_fraction: 0.0
