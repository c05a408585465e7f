# @package _global_
# SVM-NosePose on the augmented faces (thesis, Table 3.15; paper, Table III).
defaults:
  - override /dataset: afw
  - override /model: svm
