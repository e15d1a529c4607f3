id: rlrun.worlds.memory:cartpole_without_velocities
