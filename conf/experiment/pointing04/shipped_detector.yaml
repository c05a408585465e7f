# @package _global_
# The shipped detector, beside the thesis's Table 3.16.
defaults:
  - override /dataset: pointing04

checkpoint: shipped_detector
