# @package _global_
# Faster R-CNN trained on the dataset itself (thesis, Table 3.16 and Figure 3.22).
defaults:
  - override /dataset: mcgill
  - override /model: faster_rcnn
