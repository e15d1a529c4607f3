# @package _global_
# Young and Tian 2019, section 3.1. It is scored by training returns, with ε = 0.1.
# Departures:
# - Each game has its minimal set of actions, where the paper gives all six.
# - The learning rate is the default of the authors' script, where the paper sweeps it.
steps: 5_000_000
algo:
  gamma: 0.99
  batch_size: 32
  learning_starts: 5000
  train_every: 1
  target_every: 1000
  epsilon_end: 0.1
  epsilon_steps: 100_000
  epsilon_delay: 5000
  max_grad_norm: null
network: {name: grid_cnn, init: uniform}
optimizer: {name: rmsprop, lr: 2.5e-4, decay: 0.95, eps: 0.01, centered: true}
buffer: {capacity: 100_000}
eval: {every: 0}
