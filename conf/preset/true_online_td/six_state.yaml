# @package _global_
steps: 20_000
algo:
  gamma: 0.99
  lam: 0.1
optimizer:
  lr: 0.01
  final_lr_fraction: 0.0
