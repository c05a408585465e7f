# @package _global_
# CNN-NosePose, cross-validated over all 15 people.
defaults:
  - /experiment/protocol/cross_validation
  - override /dataset: pointing04

model:
  target: both
