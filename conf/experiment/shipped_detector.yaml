# @package _global_
# The detector that ships in the package. Each later stage learns from the mistakes of the last.
defaults:
  - override /dataset: corpus
  - override /model: detector

fit:
  steps: 30000
  check_every: 2000
stages:
  refine:
    model: &refining
      second_look: 0.25
      recall_weight: 2  # a false nose can be filtered out by its score; a missed one is gone
      hidden_noses: 0.1
      box_slack: 0.45  # tips are labelled loosely at profile, which would hold its scores down
    augment: {photometric: 0.6, occlusion: 0.4, balance: 0.55}
    fit: {steps: 18000, lr: 0.0015}
  profiles:
    seed: 1  # else it would see the same batches again
    model: *refining
    augment: {photometric: 0.6, occlusion: 0.4, balance: 0.8}
    fit: {steps: 7000, lr: 0.0006}
