# @package _global_
steps: 2_000_000
stop_at_return: 19
algo:
  gamma: 0.98
  lam: 0.8
  rollout_steps: 32
  epochs: 2
  epsilon_end: 0.02
  epsilon_steps: 50_000
network:
  name: small_cnn
  hidden: [128]
  contrast: true
optimizer:
  lr: 5.0e-4
eval:
  every: 100_000
  episodes: 4
