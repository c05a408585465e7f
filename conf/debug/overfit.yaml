# @package _global_
# The same three batches again and again: train/loss should fall to its floor.
fit:
  steps: 150
trainer:
  overfit_batches: 3
  check_val_every_n_epoch: 10
  log_every_n_steps: 3
