# @package _global_
# Only noise that keeps its direction reaches the flag, and a uniform warm-up would teach standing still.
steps: 20_000
algo:
  n_step: 5
  batch_size: 64
  learning_starts: 0
  noise: ou
  noise_scale: 0.5
env:
  normalize_obs: true
