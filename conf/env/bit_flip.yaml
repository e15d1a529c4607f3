id: rlrun.worlds:rlrun/BitFlip-v0
