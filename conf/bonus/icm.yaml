# Pays for the error in predicting what an action will change.
_target_: rlrun.bonuses.icm.ICM
_settings_: rlrun.settings.groups.ICM
scale: 0.1 # about what a new step is paid, in the environment's rewards
warm_up: 1000 # steps that only measure the observations
hidden: [64, 64]
features: 32
lr: 1.0e-3
batch_size: 64
forward_share: 0.2 # of the loss; the rest is the inverse model's
