id: rlrun.worlds:rlrun/Plane-v0
