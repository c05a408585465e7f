# The rate of every parameter group; train/lr is always logged.
lr_monitor:
  _target_: lightning.pytorch.callbacks.LearningRateMonitor
