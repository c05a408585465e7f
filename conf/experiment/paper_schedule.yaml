# @package _global_
# The paper's 100,000 iterations from scratch, with its augmentation alone and one-hot labels.
# It gives no solver settings; these are AlexNet's.
defaults:
  - override /dataset: afw

model:
  dropout: 0.5
  label_spread: 0
  mirror_average: false
augment:
  folds: 14
  shift: 0
  zoom: 0
  stretch: 0
  photometric: 0
  occlusion: 0
fit:
  steps: 100000
  optimizer: sgd
  lr: 0.01
  weight_decay: 0.0005
  check_every: 2000
