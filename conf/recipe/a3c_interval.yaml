# @package _global_
# A3C on CartPole, in which each worker updates every 300 of its steps.
defaults:
  - a3c_episodic
  - _self_

algo:
  rollout_steps: 300
