# @package _global_
# SVM-NosePose on Faster R-CNN's boxes (thesis, Table 3.17).
defaults:
  - override /dataset: pasc

checkpoint: pasc/svm
detector: pasc/faster_rcnn_in_face
