# @package _global_
steps: 70_000
algo:
  advantage_floor: 0.01
optimizer:
  final_lr_fraction: 0.2
eval:
  every: 20_000
