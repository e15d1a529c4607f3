# @package _global_
# DQN with double targets, which overestimate less.
defaults:
  - dqn
  - _self_

algo:
  double: true
