maximize: eval/return
space:
  optimizer.lr: {low: 3.0e-3, high: 1.0e-1, log: true}
  algo.noise_std: {low: 0.01, high: 0.5, log: true}
  env.num_envs: [16, 32, 64, 128]
