# @package _global_
steps: 200_000
stop_at_return: 4500
algo:
  gamma: 0.98
  learning_starts: 5000
  train_every: 2
  tau: 0.02
network:
  hidden: [128, 64]
optimizer:
  lr: 2.0e-3
buffer:
  capacity: 200_000
env:
  num_envs: 2
  normalize_obs: true
eval:
  episodes: 3
