# @package _global_
# DQN on Pong, with the network and the preprocessing of Mnih et al. 2015.
defaults:
  - _self_
  - override /algo: dqn
  - override /env: pong
  - override /network: nature_cnn
  - override /preset: none

steps: 1_000_000
algo:
  gamma: 0.99
  n_step: 5
  learning_starts: 5000
  train_every: 16
  target_every: 2000
  epsilon_end: 0.02
  epsilon_steps: 40_000
network:
  name: nature_cnn
  contrast: true
optimizer:
  lr: 3.0e-4
  eps: 1.0e-5
env:
  num_envs: 8
