# @package _global_
# CNN-NosePose, cross-validated (paper, Table I).
defaults:
  - /experiment/protocol/cross_validation
  - override /dataset: mcgill_filtered
