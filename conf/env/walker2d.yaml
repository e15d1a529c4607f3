# Needs the mujoco extra.
id: Walker2d-v5
