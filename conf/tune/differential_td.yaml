minimize: train/rms_error
space:
  optimizer.lr: {low: 1.0e-3, high: 0.5, log: true}
  algo.average_lr: {low: 1.0e-4, high: 0.1, log: true}
