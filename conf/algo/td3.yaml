# @package _global_
# DDPG with two critics, smoothed targets, and an actor that moves less often.
defaults:
  - ddpg
  - _self_

algo:
  _target_: rlrun.agents.td3.TD3
  _settings_: rlrun.settings.off_policy.TD3
  target_noise: 0.2
  policy_delay: 2 # updates of the critics for each of the actor and the targets
