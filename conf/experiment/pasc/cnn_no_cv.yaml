# @package _global_
# CNN-NosePose without cross-validation (paper, Table II).
defaults:
  - /experiment/protocol/validation
  - override /dataset: pasc
