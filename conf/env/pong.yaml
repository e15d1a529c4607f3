# @package _global_
defaults:
  - atari
  - _self_

env:
  id: ALE/Pong-v5
