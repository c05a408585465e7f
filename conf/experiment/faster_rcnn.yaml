# @package _global_
# The thesis's detector, trained on the corpus.
defaults:
  - override /dataset: corpus
  - override /model: faster_rcnn

fit:
  steps: 6000
  check_every: 500
