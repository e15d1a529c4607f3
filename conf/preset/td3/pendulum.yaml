# @package _global_
steps: 10_000
algo:
  gamma: 0.98
  tau: 0.04
  noise_scale: 0.1
optimizer:
  lr: 3.0e-3
