# @package _global_
# The head view that ships in the package. docs/model-card.md says how to make its two tables.
defaults:
  - override /dataset: corpus
  - override /model: head

init: shipped
dataset:
  table: ${oc.env:NOSEPOSE_DATA,data}/corpus/joined.csv
  occluders: ${oc.env:NOSEPOSE_DATA,data}/occluders
  masked: ${oc.env:NOSEPOSE_DATA,data}/masked_photos/noses.csv
model:
  label_error: 8  # as in shipped_pose.yaml
fit:
  steps: 6250
  check_every: 1250
  scheduler: {_target_: torch.optim.lr_scheduler.LinearLR, start_factor: 1, end_factor: 0.65, total_iters: 6250}
stages:  # each learns from the mistakes of the last
  second:
    seed: 3
    fit: {steps: 7500, lr: 0.001, check_every: 1500, scheduler: null}
  third:
    seed: 5
    fit: {steps: 9000, lr: 0.001, scheduler: {total_iters: 9000}}
  finish:
    seed: 6
    fit: {steps: 5500, lr: 0.00065, check_every: 500, scheduler: null}
