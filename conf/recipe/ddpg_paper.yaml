# @package _global_
# DDPG on Pendulum, with the rates, the L2 term and the τ of Lillicrap et al. 2016.
defaults:
  - _self_
  - override /algo: ddpg
  - override /env: pendulum
  - override /preset: none

steps: 40_000
algo:
  gamma: 0.99
  tau: 1.0e-3
  actor_lr: 1.0e-4
  critic_lr: 1.0e-3
  critic_weight_decay: 1.0e-2
  batch_size: 64
  target_noise: 0.0 # an option
  max_grad_norm: null # an option
