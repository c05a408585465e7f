# @package _global_
# Accuracy by subregions (thesis, Table 3.1).
defaults:
  - /experiment/protocol/subregions
  - override /dataset: multipie_7000
  - override /model: svm

model:
  max_crops: 7000
augment:
  folds: 1
