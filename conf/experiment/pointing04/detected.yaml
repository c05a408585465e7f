# @package _global_
# SVM-NosePose on Faster R-CNN's boxes (thesis, Table 3.17).
defaults:
  - override /dataset: pointing04

checkpoint: pointing04/svm
detector: pointing04/faster_rcnn
