# @package _global_
steps: 60_000
algo:
  gamma: 0.999
  entropy_weight: 0.005
  initial_std: 1.0
