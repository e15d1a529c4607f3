# Needs the mujoco extra.
id: Hopper-v5
