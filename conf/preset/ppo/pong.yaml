# @package _global_
steps: 2_000_000
stop_at_return: 19
algo:
  gamma: 0.97
  lam: 0.85
  rollout_steps: 64
  epochs: 2
  batch_size: 128
  shared_trunk: true
  value_weight: 2.0
  entropy_weight: 0.01
network:
  name: small_cnn
  contrast: true
optimizer:
  lr: 7.0e-4
  eps: 1.0e-5
env:
  num_envs: 16
  kwargs:
    actions: [NOOP, RIGHT, LEFT]
eval:
  every: 25_000
  episodes: 10
  give_up_below: 15
