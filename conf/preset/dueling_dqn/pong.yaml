# @package _global_
steps: 1_000_000
stop_at_return: 19
algo:
  n_step: 5
  learning_starts: 10_000
  train_every: 16
  stream_width: 128
  target_every: 2000
  epsilon_end: 0.02
  epsilon_steps: 60_000
network:
  name: small_cnn
  hidden: []
  contrast: true
optimizer:
  lr: 5.0e-4
  eps: 1.0e-5
env:
  num_envs: 8
eval:
  every: 50_000
  episodes: 4
