# @package _global_
# SVM-NosePose from 900 images, to be tested on AFW (thesis, Table 3.15).
defaults:
  - override /dataset: multipie_900
  - override /model: svm

augment:
  folds: 1
