# @package _global_
# The nose view that is joined with the head view: a slim descendant of the shipped pose model,
# run in one pass, and taught with the labels and the fabrics that the head view learns from.
defaults:
  - override /dataset: corpus
  - override /model: shipped

dataset:
  table: ${oc.env:NOSEPOSE_DATA,data}/corpus/joined.csv
model: {backbone: slim, dropout: 0, angle_weight: 1.0, label_error: 8, mirror_average: false}
augment:
  {folds: 2, turn: 6, shift: 0.02, zoom: 0.05, stretch: 0, photometric: 0.2, occlusion: 0.55,
   keyhole: 0.6, fabrics: 0.8, balance: 0.5}
fit: {steps: 10000, batch_size: 256, lr: 0.0015, weight_decay: 0.03, check_every: 1000}
