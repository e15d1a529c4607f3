# @package _global_
steps: 100_000
algo:
  gamma: 0.95
  lam: 0.9
  rollout_steps: 256
network:
  activation: relu
  init: uniform
optimizer:
  lr: 2.0e-3
  final_lr_fraction: 0.0
