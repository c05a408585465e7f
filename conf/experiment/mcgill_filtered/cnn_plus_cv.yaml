# @package _global_
# CNN+, which adds PaSC's training faces, cross-validated (paper, Table I).
defaults:
  - /experiment/protocol/cross_validation
  - override /dataset: mcgill_filtered

mix: [pasc]
