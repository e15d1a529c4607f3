# @package _global_
# DQN that learns evenly spaced quantiles of the return.
defaults:
  - dqn
  - _self_

algo:
  head: quantile
  atoms: 32
