# @package _global_
# CNN-NosePose beside the thesis's Table 3.5.
defaults:
  - override /dataset: pointing04

model:
  target: pitch
