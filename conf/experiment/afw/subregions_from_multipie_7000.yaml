# @package _global_
# Accuracy on AFW by subregions, from 7,000 Multi-PIE images (thesis, Table 3.14).
defaults:
  - /experiment/protocol/subregions
  - override /dataset: multipie_7000
  - override /model: svm

test_on: afw
model:
  max_crops: 7000
augment:
  folds: 1
