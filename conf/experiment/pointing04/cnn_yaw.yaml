# @package _global_
# CNN-NosePose beside the thesis's Table 3.4.
defaults:
  - override /dataset: pointing04
