# @package _global_
# CNN-NosePose, cross-validated (paper, Table II).
defaults:
  - /experiment/protocol/cross_validation
  - override /dataset: pasc
