# @package _global_
# Pawelczyk and Kawulok's baseline, which the thesis runs only on Pointing'04.
defaults:
  - override /dataset: afw
  - override /model: gradient
