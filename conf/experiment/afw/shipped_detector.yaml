# @package _global_
# The shipped detector, beside the thesis's Table 3.16.
defaults:
  - override /dataset: afw

checkpoint: shipped_detector
