# @package _global_
# The shipped models on true and detected boxes, beside the thesis's Table 3.17.
defaults:
  - override /dataset: pointing04

checkpoint: shipped
detector: shipped_detector
