# @package _global_
# Uniformly random legal actions: the baseline to beat.
algo:
  _target_: rlrun.agents.random.Random
  _settings_: rlrun.settings.algos.AlgoSettings
