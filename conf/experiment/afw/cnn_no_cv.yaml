# @package _global_
# CNN-NosePose without cross-validation (paper, Table III).
defaults:
  - /experiment/protocol/validation
  - override /dataset: afw

dataset:
  val: 71    # the paper's 1,000 images, over 14 views
  test: 129  # its 1,800
