maximize: eval/return
space:
  optimizer.lr: {low: 1.0e-4, high: 1.0e-2, log: true}
  algo.gamma: [0.9, 0.95, 0.98, 0.99, 0.995, 0.999]
  algo.lam: [0.3, 0.65, 0.8, 0.95]
  algo.rollout_steps: [8, 16, 32, 64]
  algo.epochs: [2, 4, 8]
  algo.epsilon_end: {low: 0.01, high: 0.3, log: true}
