# @package _global_
# CNN+, which adds PaSC's training faces without cross-validation (paper, Table I).
defaults:
  - /experiment/protocol/validation
  - override /dataset: mcgill_filtered

mix: [pasc]
