# @package _global_
# A short run in one process that names the operation behind any NaN.
fit:
  steps: 20
  workers: 0
trainer:
  accelerator: cpu
  devices: 1
  detect_anomaly: true
