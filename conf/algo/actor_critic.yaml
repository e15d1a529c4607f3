# @package _global_
# The one-step actor-critic: an update at every step, from the TD error.
defaults:
  - a2c
  - _self_

algo:
  rollout_steps: 1
  max_grad_norm: null

env:
  num_envs: 1
