# @package _global_
# 3D alignment with a mean shape from the training faces (thesis, Section 4.2 and Figure 4.5).
defaults:
  - override /dataset: 3dfaw
  - override /task: alignment

checkpoint: shipped
shape: build
