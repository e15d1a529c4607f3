id: rlrun.worlds:rlrun/Recall-v0
