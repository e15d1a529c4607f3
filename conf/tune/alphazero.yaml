maximize: eval/return
space:
  optimizer.lr: {low: 3.0e-4, high: 1.0e-2, log: true}
  algo.exploration: {low: 0.5, high: 4.0, log: true}
  algo.noise_alpha: {low: 0.1, high: 2.0, log: true}
  algo.train_every: [8, 16, 32]
