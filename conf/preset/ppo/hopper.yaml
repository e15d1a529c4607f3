# @package _global_
steps: 1_000_000
stop_at_return: 2800
algo:
  rollout_steps: 256
  batch_size: 128
  initial_std: 1.0
network:
  activation: relu
optimizer:
  lr: 6.0e-4
  final_lr_fraction: 0.0
eval:
  every: 25_000
  episodes: 5
