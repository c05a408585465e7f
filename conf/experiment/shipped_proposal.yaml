# @package _global_
# The proposal network that ships in the package. Its scores are fitted to the shipped head view.
defaults:
  - override /dataset: corpus
  - override /model: proposal

init: shipped_detector
dataset:
  occluders: ${oc.env:NOSEPOSE_DATA,data}/occluders
  masked: ${oc.env:NOSEPOSE_DATA,data}/masked_photos/noses.csv
fit:
  steps: 7750
  check_every: 1550
  scheduler: {_target_: torch.optim.lr_scheduler.LinearLR, start_factor: 1, end_factor: 0.6, total_iters: 7750}
stages:  # each learns from the mistakes of the last
  second:
    seed: 2
    fit: {steps: 8000, lr: 0.0008, check_every: 2000, scheduler: null}
  finish:
    seed: 4
    fit: {steps: 18000, check_every: 2000, scheduler: null}
