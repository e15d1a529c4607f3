# For an algorithm with no file of its own. A key that a config lacks is left out.
maximize: eval/return
space:
  optimizer.lr: {low: 1.0e-4, high: 1.0e-2, log: true}
  algo.gamma: [0.9, 0.95, 0.98, 0.99, 0.995, 0.999]
