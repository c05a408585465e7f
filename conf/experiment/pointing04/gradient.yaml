# @package _global_
# Pawelczyk and Kawulok's baseline (thesis, Tables 3.4 to 3.6).
defaults:
  - override /dataset: pointing04
  - override /model: gradient

model:
  target: both
