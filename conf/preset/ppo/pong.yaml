# @package _global_
steps: 900_000
algo:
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
  final_lr_fraction: 0.0
  eps: 1.0e-5
env:
  num_envs: 16
