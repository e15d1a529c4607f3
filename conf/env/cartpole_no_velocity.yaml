id: rlrun.worlds:rlrun/CartPoleNoVelocity-v0
