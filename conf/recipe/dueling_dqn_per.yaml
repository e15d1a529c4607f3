# @package _global_
# Dueling double DQN on CartPole, with prioritised replay.
defaults:
  - dueling_dqn
  - _self_
  - override /buffer: prioritized

optimizer:
  lr: 3.0e-4
