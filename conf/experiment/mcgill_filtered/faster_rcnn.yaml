# @package _global_
# Faster R-CNN trained on the dataset itself (thesis, Table 3.17).
defaults:
  - override /dataset: mcgill_filtered
  - override /model: faster_rcnn
