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
  every: 0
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
  name: access_control
  id: rlrun.worlds:rlrun/AccessControl-v0
  kwargs: {}
  num_envs: 2
  max_episode_steps: null
  wrappers: []
  normalize_obs: false
  normalize_reward: false
  subprocess: false
algo:
  name: differential_sarsa
  _target_: rlrun.agents.linear.differential_sarsa.DifferentialSarsa
  _settings_: rlrun.settings.linear.DifferentialSarsa
  tilings: 2
  tiles: 3
  average_lr: 0.01
  epsilon: 0.1
network:
  name: linear
  _target_: rlrun.networks.linear.Linear
optimizer:
  name: sgd
  _target_: rlrun.optim.rules.SGD
  _settings_: rlrun.settings.groups.SGD
  lr: 0.05
  final_lr_fraction: 1.0
  weight_decay: 0.0
  momentum: 0.0
buffer:
  name: none
