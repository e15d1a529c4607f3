# @package _global_
# With a longer horizon and a higher rate, every unit of the advantage stream died.
steps: 1_000_000
stop_at_return: 19
algo:
  gamma: 0.97
  n_step: 8
  learning_starts: 10_000
  train_every: 16
  stream_width: 128
  target_every: 2000
  atoms: 21
  v_min: -2.0
  v_max: 2.0
network:
  name: small_cnn
  hidden: []
  contrast: true
optimizer:
  lr: 3.0e-4
  eps: 1.0e-5
env:
  num_envs: 8
eval:
  every: 50_000
  episodes: 4
