# @package _global_
# Accuracy by subregions (thesis, Table 3.12).
defaults:
  - /experiment/protocol/subregions
  - override /dataset: pasc
  - override /model: svm
