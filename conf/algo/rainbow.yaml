# @package _global_
# DQN with six additions, each of which can be switched off.
defaults:
  - dqn
  - _self_
  - override /buffer: prioritized

algo:
  double: true
  dueling: true
  n_step: 3
  head: categorical
  noisy: true

buffer:
  name: prioritized
  alpha: 0.5

env:
  normalize_reward: true # so that returns lie between v_min and v_max
