# @package _global_
steps: 30_000
algo:
  n_step: 16
  batch_size: 64
  train_every: 2
optimizer:
  final_lr_fraction: 0.0
env:
  normalize_obs: true
