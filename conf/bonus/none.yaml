# The agent learns from the environment's rewards alone.
_target_: null
