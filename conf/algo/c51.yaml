# @package _global_
# DQN that learns the probabilities of 51 fixed returns.
defaults:
  - dqn
  - _self_

algo:
  head: categorical

env:
  normalize_reward: true # so that returns lie between v_min and v_max
