# @package _global_
steps: 500_000
algo:
  gamma: 0.95
  lam: 0.5
  rollout_steps: 100
  epochs: 3
  batch_size: 200
  shared_trunk: true
  entropy_weight: 0.01
network:
  hidden: []
  units: 32
  unroll: 20
optimizer:
  lr: 3.0e-3
  final_lr_fraction: 0.0
env:
  num_envs: 16
eval:
  every: 100_000
