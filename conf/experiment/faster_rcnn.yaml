# @package _global_
# The thesis's detector, trained on the corpus.
defaults:
  - override /dataset: corpus
  - override /model: faster_rcnn

fit:
  steps: 3500
  check_every: 250
