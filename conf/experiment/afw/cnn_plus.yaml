# @package _global_
# The paper's CNN+ on public data: a second dataset's training faces join the first's.
defaults:
  - override /dataset: afw

mix: [pointing04]
