# @package _global_
steps: 120_000
algo:
  gamma: 0.98
  n_step: 5
  train_every: 16
  gradient_steps: 8
  double: true
  loss: squared
  epsilon_steps: 24_000
optimizer:
  lr: 2.0e-3
  final_lr_fraction: 0.0
env:
  normalize_obs: true
