# @package _global_
# Accuracy by subregions (thesis, Table 3.3).
defaults:
  - /experiment/protocol/subregions
  - override /dataset: pointing04
  - override /model: svm

model:
  target: both
