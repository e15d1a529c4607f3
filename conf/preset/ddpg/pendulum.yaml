# @package _global_
steps: 7000
algo:
  gamma: 0.98
  tau: 0.02
  noise_scale: 0.1
optimizer:
  lr: 3.0e-3
