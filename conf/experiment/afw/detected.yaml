# @package _global_
# SVM-NosePose on Faster R-CNN's boxes, both trained on AFW (thesis, Table 3.17).
defaults:
  - override /dataset: afw

checkpoint: afw/svm
detector: afw/faster_rcnn
