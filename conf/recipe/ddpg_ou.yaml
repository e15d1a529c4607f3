# @package _global_
# DDPG on Pendulum, with wide networks and Ornstein-Uhlenbeck noise.
defaults:
  - _self_
  - override /algo: ddpg
  - override /env: pendulum
  - override /preset: none

steps: 12_000
algo:
  gamma: 0.99
  tau: 0.01
  actor_lr: 1.0e-4
  critic_lr: 1.0e-3
  critic_hidden: [256, 512]
  batch_size: 64
  noise: ou
  noise_scale: 0.2
  ou_theta: 0.15
  ou_dt: 0.1
network:
  name: mlp
  hidden: [256, 256, 256]
buffer:
  capacity: 100_000
