# @package _global_
steps: 2_000_000
stop_at_return: 19
algo:
  gamma: 0.98
  lam: 0.85
  rollout_steps: 64
  epochs: 2
  batch_size: 128
  shared_trunk: true
  value_weight: 2.0
  entropy_weight: 0.02
network:
  name: small_cnn
  contrast: true
optimizer:
  lr: 1.5e-3
  final_lr_fraction: 0.2
  eps: 1.0e-5
env:
  num_envs: 16
  kwargs:
    actions: [NOOP, RIGHT, LEFT]
eval:
  every: 25_000
  episodes: 30 # with fewer, a policy that loses from some of the 30 starts can pass
  give_up_below: 15
