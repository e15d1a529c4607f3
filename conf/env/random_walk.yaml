id: rlrun.worlds:rlrun/RandomWalk-v0
