# Hydra's own settings. rlrun keeps the config and the logs itself, so Hydra writes nothing.
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  output_subdir: null
  job:
    name: rlrun
    chdir: false
  # An empty directory means a new folder under outputs/, named for what it holds.
  run:
    dir: ""
  sweep:
    dir: ""
    subdir: ""
