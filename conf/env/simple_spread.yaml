id: rlrun.worlds.simple_spread:simple_spread
kwargs:
  continuous_actions: true
