# @package _global_
# SVM-NosePose, cross-validated over all the faces.
defaults:
  - /experiment/protocol/svm_cross_validation
  - override /dataset: afw
  - override /model: svm
