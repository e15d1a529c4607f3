# @package _global_
steps: 50_000
algo:
  gamma: 0.995
  n_step: 32
  batch_size: 64
  train_every: 16
  gradient_steps: 6
optimizer:
  lr: 3.0e-3
  final_lr_fraction: 0.0
env:
  normalize_obs: true
