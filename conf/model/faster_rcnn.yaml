# @package _global_
# The thesis's Faster R-CNN. Where the dataset has face boxes, it learns those too.
# detector.yaml explains the options that the two share.
model:
  _target_: nosepose.modules.FasterRCNNNoseDetector
  backbone: resnet18.a1_in1k  # a timm model with maps at strides 8 and 16, or a _target_
  pretrained: true
  inside_face: false  # find faces first, then one nose inside each
  patch: 128
  second_look: null
  hard_negatives: 0.3
  hidden_noses: 0.05
  recall_weight: 1
  loss: null
augment:
  folds: 2
  turn: 10
  photometric: 0.8
  occlusion: 0.1
  balance: 0.4
fit:
  batch_size: 32
  lr: 0.0015
  weight_decay: 0.03
