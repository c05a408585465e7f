# @package _global_
# The detector that ships in the package.
defaults:
  - override /dataset: corpus
  - override /model: detector

fit:
  steps: 30000
  check_every: 2000
