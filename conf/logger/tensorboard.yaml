defaults:
  - csv
  - _self_

tensorboard:
  _target_: lightning.pytorch.loggers.TensorBoardLogger
  name: tensorboard
  version: ""  # one curve, however often the run is resumed
  default_hp_metric: false
