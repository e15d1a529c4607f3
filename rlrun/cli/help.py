"""What `rlrun --help` prints."""

HELP = """\
rlrun: fast, config-driven reinforcement learning that resumes exactly.

Usage
  rlrun [key=value ...]             train one run (by default algo=ppo env=cartpole)
  rlrun -m key=a,b [key=value ...]  train a run for every combination
  rlrun resume DIR [steps=N]        carry on a run, or every unfinished run of a sweep
  rlrun eval DIR                    play a saved policy
  rlrun list [--json]               show algorithms, environments, presets and recipes

Examples
  rlrun algo=ddpg env=pendulum
  rlrun algo=ppo env=Acrobot-v1 steps=2e5 optimizer.lr=3e-4 network.hidden=[128,128]
  rlrun algo=dqn env=gym env.id=maze.py:Maze +env.kwargs.size=5
  rlrun recipe=dqn_classic
  rlrun -m algo=dqn,ppo env=cartpole seed=1,2,3
  tensorboard --logdir outputs

Groups
  algo  env  network  optimizer  buffer  recipe  preset (preset=none switches tuned settings off)

Common keys
  seed  steps  stop_at_return  init_from=DIR  resume=auto  hydra.run.dir=DIR  hydra.sweep.dir=DIR
  device  threads  compile  precision  env.num_envs  eval.every  eval.episodes  checkpoint.every

Options
  --cfg job            print every key and its value, and train nothing
  --config-dir DIR     add your own folder of config groups
  --config-name FILE   lay your own config file over the defaults
  --version, --help

Exit status
  0 finished; 1 failed while running; 2 bad input; 130 or 143 stopped by a signal, after a checkpoint
"""
