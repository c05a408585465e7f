# @package _global_
# Pawelczyk and Kawulok's baseline: raw gradients into the same SVM.
defaults:
  - svm
  - _self_

model:
  descriptors: [gradient]
  grids: [1]
