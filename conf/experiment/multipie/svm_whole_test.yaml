# @package _global_
# The SVM from 7,000 images on every image of the test people (thesis, Table 3.2).
defaults:
  - override /dataset: multipie

checkpoint: multipie/svm
