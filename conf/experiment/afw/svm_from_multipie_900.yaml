# @package _global_
# Trained on 900 Multi-PIE images (thesis, Table 3.15 and Figure 3.19).
defaults:
  - override /dataset: afw

checkpoint: multipie/svm_900
