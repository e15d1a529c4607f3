# @package _global_
steps: 2400
algo:
  gamma: 0.98
  tau: 0.02
eval:
  every: 400
