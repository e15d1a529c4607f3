# @package _global_
steps: 400_000
algo:
  rollout_steps: 256
  initial_std: 0.5
optimizer:
  lr: 6.0e-4
  final_lr_fraction: 0.0
eval:
  every: 100_000
