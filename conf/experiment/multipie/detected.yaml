# @package _global_
# SVM-NosePose on Faster R-CNN's boxes (thesis, Table 3.17).
defaults:
  - override /dataset: multipie_7000

checkpoint: multipie/svm
detector: multipie/faster_rcnn
