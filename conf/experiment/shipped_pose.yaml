# @package _global_
# The pose model that ships in the package.
defaults:
  - override /dataset: corpus

model:
  target: rotation
  backbone: compact
  dropout: 0
  angle_weight: 0.6
  # The corpus's teacher is off by 3.2° an axis. At the 1.6 : 1 of geodesic to per-axis error seen
  # on validation, and as isotropic Gaussian noise, nine of its errors in ten are under 8°.
  label_error: 8
augment:
  folds: 2
  turn: 10
  shift: 0.03
  zoom: 0.07
  stretch: 0.015
  photometric: 0.45
  occlusion: 0.5
  keyhole: 0.5
  swing: 6
  balance: 0.5
fit:
  steps: 38000
  batch_size: 256
  lr: 0.002
  weight_decay: 0.04
  check_every: 2000
