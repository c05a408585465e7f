# @package _global_
# SVM-NosePose (thesis, Table 3.9; paper, Table I).
defaults:
  - override /dataset: mcgill
  - override /model: svm
