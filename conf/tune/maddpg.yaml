maximize: eval/return
space:
  optimizer.lr: {low: 1.0e-4, high: 1.0e-2, log: true}
  algo.gamma: [0.8, 0.9, 0.95, 0.99]
  algo.tau: {low: 0.002, high: 0.05, log: true}
  algo.noise_scale: {low: 0.05, high: 1.0, log: true}
