# @package _global_
# REINFORCE on the difference of two Pong frames, with an update every 10 games.
defaults:
  - _self_
  - override /algo: reinforce
  - override /env: pong_diff
  - override /preset: none
  - override /optimizer: rmsprop

steps: 4_000_000
stop_at_return: 19
algo:
  gamma: 0.99
  baseline: false
  normalize_advantage: true
  output_gain: 1.0
  entropy_weight: 0.002
network:
  name: mlp
  hidden: [200]
  activation: relu
  init: uniform
optimizer:
  lr: 8.0e-3
  final_lr_fraction: 0.3
  debias: true
  decay: 0.99
  eps: 1.0e-5
env:
  num_envs: 10
  kwargs:
    frame_skip: 3 # with 4, far more seeds stall short of winning every game
eval:
  # The deterministic policy wins or loses whole games by repeating one rally, so look often.
  every: 30_000
  episodes: 20
  give_up_below: 15
