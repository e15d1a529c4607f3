# @package _global_
# A3C on CartPole, in which each worker updates after each of its episodes.
defaults:
  - _self_
  - override /algo: a3c
  - override /env: cartpole
  - override /preset: none

steps: 100_000
algo:
  gamma: 0.99
  rollout_steps: episode
  shared_trunk: true
  value_loss: huber
network:
  name: mlp
  hidden: [128, 128]
  activation: relu
  init: uniform
optimizer:
  lr: 1.0e-3
env:
  num_envs: 1
