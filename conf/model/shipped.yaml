# @package _global_
# Fine-tune the shipped pose model. With another model.target, it gets a new head for classes.
defaults:
  - cnn@model
  - _self_

init: shipped
model:
  target: rotation
  backbone: compact
  dropout: 0.1
fit:
  steps: 1000
  lr: 0.0005
