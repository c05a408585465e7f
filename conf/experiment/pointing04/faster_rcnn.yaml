# @package _global_
# Faster R-CNN trained on the dataset itself (thesis, Table 3.16 and Figure 3.22).
defaults:
  - override /dataset: pointing04
  - override /model: faster_rcnn

dataset:
  val: 186  # one person, for the score threshold
fit:
  steps: 500
