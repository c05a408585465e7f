# @package _global_
# The nose view that is joined with the head view: the shipped pose model in one pass, tuned to
# the labels that the head view learns from.
defaults:
  - override /dataset: corpus
  - override /model: shipped

dataset:
  table: ${oc.env:NOSEPOSE_DATA,data}/corpus/joined.csv
model: {dropout: 0, angle_weight: 1.8, label_error: 8, mirror_average: false}
augment:
  {folds: 2, turn: 5, shift: 0.015, zoom: 0.04, stretch: 0, photometric: 0.2, occlusion: 0.5,
   keyhole: 0.5, balance: 0.5}
fit: {steps: 400, batch_size: 256, lr: 0.0001, weight_decay: 0.04, check_every: 400}
