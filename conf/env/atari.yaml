# @package _global_
# Any ALE game, as in env.id=ALE/Seaquest-v5, with the preprocessing of Mnih et al. 2015.
defaults:
  - _self_
  - override /network: nature_cnn

env:
  id: null
  atari: true
  kwargs:
    sticky_actions: 0.0 # the chance, at each frame, that the last action is repeated
  spread: true
  normalize_obs: false
  normalize_reward: false
eval:
  every: 0
  max_steps: 27_000
