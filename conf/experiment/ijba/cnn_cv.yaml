# @package _global_
# CNN-NosePose, cross-validated (paper, Table IV).
defaults:
  - /experiment/protocol/cross_validation
  - override /dataset: ijba

augment:
  folds: 1
