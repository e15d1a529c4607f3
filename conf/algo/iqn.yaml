# @package _global_
# DQN that learns the return's quantile at any fraction that it is given.
defaults:
  - dqn
  - _self_

algo:
  head: implicit
  atoms: 32
