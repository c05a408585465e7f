# @package _global_
# The shipped pose model, fine-tuned on AFW's training split.
defaults:
  - override /dataset: afw
  - override /model: shipped

augment: {folds: 2, turn: 3, shift: 0.03, zoom: 0.06, stretch: 0.015, photometric: 0.4, occlusion: 0.1}
fit: {steps: 100, lr: 0.0002}
