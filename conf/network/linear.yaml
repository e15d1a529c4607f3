# No hidden layer.
_target_: rlrun.networks.linear.Linear
