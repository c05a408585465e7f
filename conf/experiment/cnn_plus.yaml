# @package _global_
# The paper's CNN+: a second dataset's training faces join the first's.
defaults:
  - override /dataset: afw

mix: [pointing04]
