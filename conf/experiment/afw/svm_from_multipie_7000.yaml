# @package _global_
# Trained on 7,000 Multi-PIE images (thesis, Table 3.15 and Figure 3.20).
defaults:
  - override /dataset: afw

checkpoint: multipie/svm
