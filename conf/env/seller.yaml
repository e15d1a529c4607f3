id: rlrun.worlds:rlrun/Seller-v0
