# @package _global_
# SVM-NosePose on Faster R-CNN's boxes (thesis, Table 3.17).
defaults:
  - override /dataset: mcgill_filtered

checkpoint: mcgill_filtered/svm
detector: mcgill_filtered/faster_rcnn
