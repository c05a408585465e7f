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
stages:  # two short ones with milder augmentation, which the long run cannot fit exactly
  settle:
    seed: 1
    model: {angle_weight: 1.2}
    augment: {turn: 7, shift: 0.015, zoom: 0.04, stretch: 0, photometric: 0.25, swing: 0}
    fit: {steps: 1500, lr: 0.0002}
  finish:
    seed: 2
    model: {angle_weight: 1.8}
    augment:
      {turn: 5, shift: 0.01, zoom: 0.03, stretch: 0, photometric: 0.15, swing: 0, occlusion: 0.55}
    fit: {steps: 2000, lr: 0.00015}
