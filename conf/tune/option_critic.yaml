maximize: eval/return
space:
  optimizer.lr: {low: 1.0e-4, high: 1.0e-2, log: true}
  algo.gamma: [0.9, 0.95, 0.99]
  algo.switch_cost: {low: 0.001, high: 0.1, log: true}
  algo.entropy_weight: {low: 1.0e-4, high: 0.03, log: true}
