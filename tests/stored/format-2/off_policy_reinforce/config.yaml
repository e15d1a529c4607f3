seed: 0
steps: 96
stop_at_return: null
resume: never
init_from: null
device: auto
threads: auto
compile: auto
precision: auto
preset: none
recipe: none
eval:
  every: 10000
  episodes: 1
  max_steps: 20
  env_kwargs: {}
checkpoint:
  every: auto
  keep: 1
log:
  every: auto
  console: false
env:
  name: pendulum
  id: Pendulum-v1
  kwargs: {}
  num_envs: 2
  max_episode_steps: 16
  wrappers: []
  normalize_obs: true
  normalize_reward: true
  subprocess: false
algo:
  name: off_policy_reinforce
  _target_: rlrun.agents.off_policy_reinforce.OffPolicyReinforce
  _settings_: rlrun.settings.policy_gradients.OffPolicyReinforce
  gamma: 0.99
  shared_trunk: true
  value_loss: squared
  value_weight: 0.5
  entropy_weight: 0.0
  normalize_advantage: false
  initial_std: 0.6
  max_grad_norm: null
  baseline: true
  epsilon: 0.1
  max_ratio: null
network:
  name: mlp
  _target_: rlrun.networks.mlp.MLP
  _settings_: rlrun.settings.groups.MLP
  hidden:
  - 8
  activation: tanh
  init: orthogonal
optimizer:
  name: adam
  _target_: rlrun.optim.rules.Adam
  _settings_: rlrun.settings.groups.Adam
  lr: 0.001
  final_lr_fraction: 1.0
  weight_decay: 0.0
  beta1: 0.9
  beta2: 0.999
  eps: 1.0e-08
buffer:
  name: none
