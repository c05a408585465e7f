# @package _global_
# Accuracy by subregions (thesis, Table 3.8).
defaults:
  - /experiment/protocol/subregions
  - override /dataset: mcgill_filtered
  - override /model: svm
