# @package _global_
steps: 14_000
algo:
  gamma: 0.98
  tau: 0.02
  actor_lr: 1.0e-3
  n_step: 3
  batch_size: 64
  v_min: -3.0
  v_max: 0.0
optimizer:
  lr: 3.0e-3
