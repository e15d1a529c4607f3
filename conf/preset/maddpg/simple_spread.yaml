# @package _global_
steps: 30_000
algo:
  gamma: 0.9
  train_every: 3
optimizer:
  lr: 2.0e-3
