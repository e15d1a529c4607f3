# @package _global_
steps: 150_000
algo:
  gamma: 0.95
  lam: 0.9
  epochs: 5
  initial_std: 1.0
network:
  activation: relu
  init: uniform
