# @package _global_
# SVM-NosePose, with one SVM for each axis (thesis, Tables 3.4 to 3.6).
defaults:
  - override /dataset: pointing04
  - override /model: svm

model:
  target: both
