id: rlrun.worlds:rlrun/SixState-v0
