# @package _global_
# A short run of the shipped network, to compare values of crop.region up to the whole face.
defaults:
  - override /dataset: corpus

test_on: aflw2000
model: {target: rotation, backbone: compact, dropout: 0, angle_weight: 0.6}
crop: {ablation: true}
# No occluders: they are sized for the nose, so they would favour wide regions.
augment: {folds: 2, turn: 10, shift: 0.03, zoom: 0.07, stretch: 0.015, photometric: 0.45, occlusion: 0, balance: 0.5}
fit: {steps: 1500, batch_size: 96, lr: 0.003, weight_decay: 0.04, check_every: 500}
