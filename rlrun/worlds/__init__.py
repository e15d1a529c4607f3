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
gym.register("rlrun/DeepSea-v0", "rlrun.worlds.deep_sea:DeepSea")
gym.register("rlrun/Plane-v0", "rlrun.worlds.plane:Plane", max_episode_steps=50)
gym.register("rlrun/FourRooms-v0", "rlrun.worlds.four_rooms:FourRooms", max_episode_steps=100)
gym.register("rlrun/Bandits-v0", "rlrun.worlds.bandits:Bandits")
