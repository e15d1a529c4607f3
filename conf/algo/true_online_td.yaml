# @package _global_
# True online TD(λ): the online λ-return's weights exactly, at the cost of TD(λ).
defaults:
  - td_lambda
  - _self_

algo:
  _target_: rlrun.agents.linear.true_online_td.TrueOnlineTD
