# @package _global_
# CNN-NosePose with 200 test faces (paper, Table III).
defaults:
  - override /dataset: afw
