# @package _global_
# The SVM from 7,000 Multi-PIE images on Faster R-CNN's boxes (thesis, Table 3.17).
defaults:
  - override /dataset: afw

checkpoint: multipie/svm
detector: afw/faster_rcnn
