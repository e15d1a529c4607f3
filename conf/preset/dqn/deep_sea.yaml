# @package _global_
steps: 40_000
algo:
  epsilon_steps: 2000
  epsilon_end: 0.02
  target_every: 100
buffer:
  capacity: 3000
