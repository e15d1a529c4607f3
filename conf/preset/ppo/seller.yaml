# @package _global_
steps: 200_000
algo:
  gamma: 1.0
  initial_std: 0.2
optimizer:
  final_lr_fraction: 0.0
eval:
  episodes: 100
