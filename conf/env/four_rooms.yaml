id: rlrun.worlds:rlrun/FourRooms-v0
