# Every GPU, each running its own copy of the command; also under torchrun and srun.
defaults:
  - default
  - _self_

devices: auto
strategy: ddp_find_unused_parameters_true  # some timm backbones have unused weights
