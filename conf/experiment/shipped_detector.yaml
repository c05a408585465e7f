# @package _global_
# The detector that ships in the package. Each later stage learns from the mistakes of the last.
defaults:
  - override /dataset: corpus
  - override /model: detector

model:
  trains: [scan]
  second_look: 0.15
  recall_weight: 2  # a false nose can be filtered out by its score; a missed one is gone
fit:
  steps: 30000
  check_every: 2000
stages:
  refine:
    # Tips are labelled loosely at profile, which without the slack would hold its scores down.
    model: &refining {hidden_noses: 0.1, box_slack: 0.45}
    augment: {photometric: 0.6, occlusion: 0.4, balance: 0.55}
    fit: {steps: 18000, lr: 0.0015}
  profiles:
    seed: 1  # else it would see the same batches again
    model: *refining
    augment: {photometric: 0.6, occlusion: 0.4, balance: 0.8}
    fit: {steps: 7000, lr: 0.0006}
  covers:
    seed: 2
    model: {hidden_noses: 0.03, box_slack: 0.55, hard_negatives: 0.2}
    augment: {photometric: 0.5, occlusion: 0.4, keyhole: 0.6, balance: 0.7}
    fit: {steps: 9000, lr: 0.0008}
  close_up:
    seed: 3
    model: {trains: [close_up], hidden_noses: 0.06}
    augment: {turn: 13, photometric: 0.45, occlusion: 0.4, keyhole: 0.6, balance: 0.65}
    fit: {steps: 15000, lr: 0.0025, weight_decay: 0.05}
  hidden_noses:
    seed: 4
    model: {trains: [close_up], hidden_noses: 0.13}
    augment: {turn: 13, photometric: 0.45, occlusion: 0.45, keyhole: 0.6, balance: 0.65}
    fit: {steps: 1000, lr: 0.0003, weight_decay: 0.05}
