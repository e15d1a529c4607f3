# @package _global_
steps: 1_500_000
stop_at_return: 19
algo:
  gamma: 0.98
  lam: 0.9
  rollout_steps: 32
  epochs: 3
  batch_size: 128
  shared_trunk: true
  entropy_weight: 0.01
network:
  name: small_cnn
  contrast: true
optimizer:
  lr: 1.0e-3
  eps: 1.0e-5
env:
  num_envs: 16
eval:
  every: 50_000
  episodes: 4
