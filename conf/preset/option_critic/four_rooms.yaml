# @package _global_
# With a weight for each cell, the options can divide the rooms. With hidden layers, one takes them all.
steps: 200_000
algo:
  epsilon: 0.05
  switch_cost: 0.1
network:
  name: linear
optimizer:
  lr: 3.0e-2
eval:
  every: 25_000
