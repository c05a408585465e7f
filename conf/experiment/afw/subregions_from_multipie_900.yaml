# @package _global_
# Accuracy on AFW by subregions, from 900 Multi-PIE images (thesis, Table 3.14).
defaults:
  - /experiment/protocol/subregions
  - override /dataset: multipie_900
  - override /model: svm

test_on: afw
augment:
  folds: 1
