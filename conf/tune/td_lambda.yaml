minimize: train/rms_error
space:
  optimizer.lr: {low: 1.0e-3, high: 0.5, log: true}
  algo.lam: {low: 0.0, high: 1.0}
