# @package _global_
# CNN-NosePose without cross-validation (paper, Table IV).
defaults:
  - /experiment/protocol/validation
  - override /dataset: ijba

augment:
  folds: 1
