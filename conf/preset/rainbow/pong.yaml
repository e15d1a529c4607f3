# @package _global_
steps: 1_000_000
stop_at_return: 19
algo:
  n_step: 5
  learning_starts: 5000
  train_every: 16
  stream_width: 64
  target_every: 2000
  v_min: -4.0
  v_max: 4.0
  noise_std: 0.1
network:
  name: small_cnn
  hidden: []
  contrast: true
optimizer:
  lr: 1.0e-3
  eps: 1.0e-5
env:
  num_envs: 8
eval:
  every: 50_000
  episodes: 4
