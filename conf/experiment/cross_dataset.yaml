# @package _global_
# Train in a studio and test in the wild, as the thesis does with Multi-PIE and AFW.
defaults:
  - override /dataset: pointing04

test_on: afw
