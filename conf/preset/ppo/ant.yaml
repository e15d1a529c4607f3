# @package _global_
steps: 1_800_000
algo:
  rollout_steps: 256
  batch_size: 256
  initial_std: 0.4
optimizer:
  lr: 3.0e-4
  final_lr_fraction: 0.0
env:
  num_envs: 16
  spread: true
  kwargs:
    include_cfrc_ext_in_observation: false # the 78 contact forces slow PPO down. Rewards stay as they are
eval:
  every: 100_000
  episodes: 3
