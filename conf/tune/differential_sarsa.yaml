maximize: eval/return
space:
  optimizer.lr: {low: 1.0e-3, high: 0.5, log: true}
  optimizer.final_lr_fraction: [0.0, 1.0]
  algo.average_lr: {low: 1.0e-4, high: 0.1, log: true}
  algo.epsilon: {low: 0.02, high: 0.3, log: true}
