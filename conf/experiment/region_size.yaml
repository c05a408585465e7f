# @package _global_
# A short run of the shipped recipe, to compare values of crop.region up to the whole face.
defaults:
  - shipped_pose
  - _self_

test_on: aflw2000
crop:
  ablation: true
augment:
  occlusion: 0  # its shapes are sized for the nose, so it would favour wide regions
fit:
  steps: 1500
  batch_size: 96
  lr: 0.003
  check_every: 500
