# @package _global_
steps: 120_000
algo:
  gamma: 0.98
  simulations: 48
  eval_simulations: 200
  exploration: 1.5
  drawn_moves: 12
optimizer:
  final_lr_fraction: 0.2
eval:
  every: 20_000
