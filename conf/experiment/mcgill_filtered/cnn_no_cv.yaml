# @package _global_
# CNN-NosePose without cross-validation (paper, Table I).
defaults:
  - /experiment/protocol/validation
  - override /dataset: mcgill_filtered
