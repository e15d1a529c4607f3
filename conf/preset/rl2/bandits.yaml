# @package _global_
steps: 600_000
algo:
  gamma: 0.95
  lam: 0.8
  rollout_steps: 100
  epochs: 3
  batch_size: 400
  shared_trunk: true
  value_weight: 2.0
  entropy_weight: 0.01
network:
  hidden: [32]
  units: 32
  unroll: 25
optimizer:
  lr: 5.0e-3
  final_lr_fraction: 0.0
env:
  num_envs: 16
eval:
  every: 100_000
