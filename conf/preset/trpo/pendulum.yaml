# @package _global_
steps: 100_000
algo:
  gamma: 0.95
  lam: 0.9
  max_kl: 0.02
network:
  activation: relu
  init: uniform
