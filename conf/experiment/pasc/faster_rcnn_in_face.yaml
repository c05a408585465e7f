# @package _global_
# Faster R-CNN that looks for a nose inside each face (thesis, Table 3.16, "face only").
defaults:
  - override /dataset: pasc
  - override /model: faster_rcnn

model:
  inside_face: true
