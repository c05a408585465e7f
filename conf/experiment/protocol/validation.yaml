# @package _global_
# The paper's "without cross-validation": a validation set picks the weights.
fit:
  keep: best
