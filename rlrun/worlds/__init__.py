"""The built-in environments. Importing this registers them with Gymnasium."""

import gymnasium as gym

gym.register("rlrun/RandomWalk-v0", "rlrun.worlds.chains:RandomWalk")
gym.register("rlrun/SixState-v0", "rlrun.worlds.chains:SixState")
gym.register("rlrun/Ring-v0", "rlrun.worlds.chains:Ring")
gym.register("rlrun/AccessControl-v0", "rlrun.worlds.access_control:AccessControl")
gym.register("rlrun/Seller-v0", "rlrun.worlds.seller:Seller")
gym.register("rlrun/BitFlip-v0", "rlrun.worlds.bit_flip:BitFlip")
gym.register("rlrun/Recall-v0", "rlrun.worlds.memory:Recall")
gym.register("rlrun/CartPoleNoVelocity-v0", "rlrun.worlds.memory:cartpole_without_velocities")
gym.register("rlrun/PongDiff-v0", "rlrun.worlds.pong_diff:PongDiff")
