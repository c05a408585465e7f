# @package _global_
# SVM-NosePose, cross-validated over all 15 people.
defaults:
  - /experiment/protocol/svm_cross_validation
  - override /dataset: pointing04
  - override /model: svm

model:
  target: both
