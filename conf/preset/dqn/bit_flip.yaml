# @package _global_
steps: 60_000
algo:
  gamma: 0.9
  train_every: 4
  batch_size: 128
network:
  hidden: [256]
buffer:
  name: hindsight
