# @package _global_
# SVM-NosePose on Faster R-CNN's boxes (thesis, Table 3.17).
defaults:
  - override /dataset: sfew

checkpoint: sfew/svm
detector: sfew/faster_rcnn
