# @package _global_
# Faster R-CNN trained on the dataset itself (thesis, Table 3.16 and Figure 3.22).
defaults:
  - override /dataset: multipie_7000
  - override /model: faster_rcnn

dataset:
  val: 0.05  # for the score threshold
