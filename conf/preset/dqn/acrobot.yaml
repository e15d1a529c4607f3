# @package _global_
steps: 80_000
algo:
  n_step: 5
  train_every: 16
  gradient_steps: 8
  double: true
  loss: squared
  epsilon_steps: 8000
optimizer:
  final_lr_fraction: 0.0
