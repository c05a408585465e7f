# Pawelczyk and Kawulok's baseline: raw gradients into the same SVM.
defaults:
  - svm
  - _self_

descriptors: [gradient]
grids: [1]
