# @package _global_
# Trained in a studio and tested in the wild, as the thesis does with Multi-PIE (Table 3.15).
defaults:
  - override /dataset: afw

checkpoint: pointing04/cnn_yaw
