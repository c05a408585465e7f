# @package _global_
# The thesis's Faster R-CNN. Where the dataset has face boxes, it learns those too.
defaults:
  - detector
  - _self_

model:
  name: faster_rcnn
  backbone: resnet18.a1_in1k  # a timm model with maps at strides 8 and 16
  pretrained: true
  trains: [scan]
  second_look: null
  inside_face: false  # find faces first, then one nose inside each
augment:
  turn: 10
  occlusion: 0.1
fit:
  batch_size: 32
  lr: 0.0015
