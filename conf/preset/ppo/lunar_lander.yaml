# @package _global_
steps: 300_000
algo:
  gamma: 0.999
  lam: 0.97
  epochs: 5
  entropy_weight: 0.005
  rollout_steps: 256
optimizer:
  lr: 2.0e-3
  final_lr_fraction: 0.0
eval:
  every: 100_000
