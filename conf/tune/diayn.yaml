maximize: train/accuracy
space:
  optimizer.lr: {low: 1.0e-4, high: 1.0e-2, log: true}
  algo.gamma: [0.9, 0.95, 0.99]
  algo.temperature: {low: 0.01, high: 1.0, log: true}
