# @package _global_
# SVM-NosePose (thesis, Table 3.9; paper, Table I).
defaults:
  - override /dataset: mcgill_filtered
  - override /model: svm
