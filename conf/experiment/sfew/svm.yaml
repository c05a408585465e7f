# @package _global_
# SVM-NosePose (thesis, Table 3.11).
defaults:
  - override /dataset: sfew
  - override /model: svm
