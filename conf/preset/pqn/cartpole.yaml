# @package _global_
steps: 100_000
algo:
  lam: 0.95
  rollout_steps: 32
  batch_size: 128
  epsilon_end: 0.2
optimizer:
  final_lr_fraction: 0.0
