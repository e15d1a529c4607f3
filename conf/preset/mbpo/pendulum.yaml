# @package _global_
steps: 2400
algo:
  gamma: 0.98
  tau: 0.02
  target_entropy: 0.0 # with less noise it may never see the top, of which the model then knows nothing
eval:
  every: 400
