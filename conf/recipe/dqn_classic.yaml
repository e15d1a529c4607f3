# @package _global_
# DQN on CartPole, by whole passes over a replay of 1,000 steps.
defaults:
  - _self_
  - override /algo: dqn
  - override /env: cartpole
  - override /preset: none

steps: 20_000
algo:
  gamma: 0.99
  loss: squared
  output_gain: 0.0
  learning_starts: 1000
  train_every: 10
  whole_passes: true
  batch_size: 100
  target_every: 20
  # ε falls by 0.005 after each pass.
  epsilon_start: 1.0
  epsilon_end: 0.0
  epsilon_delay: 1000
  epsilon_steps: 2000
  max_grad_norm: null
network:
  name: mlp
  hidden: [100, 100, 100]
  activation: leaky_relu
buffer:
  capacity: 1000
