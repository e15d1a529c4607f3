# @package _global_
# Wang et al. 2016, section 4.2, on the tuned double DQN of van Hasselt et al. 2016.
# Departures:
# - The paper calls its rate slightly lower than double DQN's. This is a quarter of that, as in Hessel et al. 2018.
# - RMSprop's ε is outside the root: 0.003 stands for the 0.01 inside it, on a gradient summed over 32 rows.
# - The gradient that enters the convolutions is not divided by √2.
# - An evaluation is 30 greedy games of up to 108,000 frames, where the paper's has ε = 0.001. The final policy is
#   scored, and not the best.
# - FIRE is pressed at the start of a life.
steps: 50_000_000
algo:
  gamma: 0.99
  batch_size: 32
  learning_starts: 50_000
  train_every: 4
  target_every: 30_000
  epsilon_end: 0.01
  epsilon_steps: 1_000_000
  epsilon_delay: 50_000
  max_grad_norm: 10.0
  stream_width: 512
network: {name: nature_cnn, init: uniform, hidden: []}
optimizer: {name: rmsprop, lr: 6.25e-5, decay: 0.95, eps: 3.0e-3, centered: true}
buffer: {capacity: 1_000_000}
eval: {every: 250_000, episodes: 30}
