# @package _global_
# CNN-NosePose augmented ten-fold without cross-validation (paper, Table IV).
defaults:
  - /experiment/protocol/validation
  - override /dataset: ijba

augment:
  folds: 10
