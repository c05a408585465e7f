# @package _global_
# Accuracy by subregions (thesis, Table 3.7).
defaults:
  - /experiment/protocol/subregions
  - override /dataset: mcgill
  - override /model: svm
