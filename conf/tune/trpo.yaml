maximize: eval/return
space:
  optimizer.lr: {low: 1.0e-4, high: 1.0e-2, log: true}
  algo.gamma: [0.9, 0.95, 0.98, 0.99, 0.995, 0.999]
  algo.lam: [0.8, 0.9, 0.95, 0.98]
  algo.rollout_steps: [64, 128, 256, 512]
  algo.max_kl: {low: 0.003, high: 0.05, log: true}
