# @package _global_
steps: 2_000_000
stop_at_return: 19
algo:
  lam: 0.9
  rollout_steps: 64
  epochs: 3
  shared_trunk: true
  entropy_weight: 0.01
network:
  name: small_cnn
  contrast: true
optimizer:
  lr: 5.0e-4
  eps: 1.0e-5
env:
  num_envs: 32
eval:
  every: 100_000
  episodes: 4
