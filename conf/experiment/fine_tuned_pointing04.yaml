# @package _global_
# The shipped pose model, fine-tuned on Pointing'04's people 1-10.
defaults:
  - override /dataset: pointing04
  - override /model: shipped

augment: {shift: 0.03, zoom: 0.06, stretch: 0.03, photometric: 0.6, occlusion: 0.2}
fit: {steps: 700, lr: 0.001}
