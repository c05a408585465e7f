# @package _global_
# Accuracy by subregions on the augmented faces (thesis, Table 3.14).
defaults:
  - /experiment/protocol/subregions
  - override /dataset: afw
  - override /model: svm
