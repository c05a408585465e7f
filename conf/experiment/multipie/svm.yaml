# @package _global_
# SVM-NosePose (thesis, Tables 2.1 and 3.2).
defaults:
  - override /dataset: multipie_7000
  - override /model: svm

model:
  max_crops: 7000
augment:
  folds: 1
