# @package _global_
# SVM-NosePose (thesis, Table 3.13; paper, Table II).
defaults:
  - override /dataset: pasc
  - override /model: svm
