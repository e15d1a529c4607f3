maximize: eval/return
space:
  optimizer.lr: {low: 1.0e-4, high: 1.0e-2, log: true}
  algo.model_lr: {low: 1.0e-4, high: 1.0e-2, log: true}
  algo.gamma: [0.95, 0.98, 0.99]
  algo.imagined_steps: [1, 3, 5]
