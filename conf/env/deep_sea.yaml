id: rlrun.worlds:rlrun/DeepSea-v0
