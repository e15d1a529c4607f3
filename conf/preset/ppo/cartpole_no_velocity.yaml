# @package _global_
steps: 150_000
algo:
  epochs: 5
network:
  name: lstm
optimizer:
  final_lr_fraction: 0.0
eval:
  every: 50_000
