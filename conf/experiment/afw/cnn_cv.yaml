# @package _global_
# CNN-NosePose, cross-validated over all the faces (paper, Table III).
defaults:
  - /experiment/protocol/cross_validation
  - override /dataset: afw
