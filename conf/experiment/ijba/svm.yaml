# @package _global_
# SVM-NosePose (paper, Table IV).
defaults:
  - override /dataset: ijba
  - override /model: svm

augment:
  folds: 1
