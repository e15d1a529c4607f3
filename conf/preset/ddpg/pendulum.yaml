# @package _global_
steps: 8000
algo:
  gamma: 0.98
  tau: 0.02
  noise_scale: 0.1
optimizer:
  lr: 2.0e-3
