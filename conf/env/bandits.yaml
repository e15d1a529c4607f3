id: rlrun.worlds:rlrun/Bandits-v0
