# @package _global_
# Accuracy by subregions (thesis, Table 3.10).
defaults:
  - /experiment/protocol/subregions
  - override /dataset: sfew
  - override /model: svm
