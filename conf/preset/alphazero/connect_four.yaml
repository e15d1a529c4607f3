# @package _global_
steps: 260_000
algo:
  gamma: 0.98
  train_every: 12
  simulations: 48
  eval_simulations: 200
  exploration: 1.5
  drawn_moves: 12
optimizer:
  final_lr_fraction: 0.2
eval:
  every: 65_000
  episodes: 6
