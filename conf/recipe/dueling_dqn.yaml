# @package _global_
# Dueling double DQN on CartPole.
defaults:
  - _self_
  - override /algo: dueling_dqn
  - override /env: cartpole
  - override /preset: none

steps: 20_000
algo:
  gamma: 0.99
  stream_width: 64
  batch_size: 64
  epsilon_start: 0.25
  # With one-step returns, the score swings between 130 and 500.
  epsilon_end: 0.1
  n_step: 8
  loss: squared
network:
  name: mlp
  hidden: [256]
optimizer:
  lr: 1.0e-3
buffer:
  capacity: 8192
