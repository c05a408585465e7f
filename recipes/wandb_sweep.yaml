# A Bayesian search over the network's training options:
#   wandb sweep recipes/wandb_sweep.yaml
#   wandb agent ENTITY/nosepose/SWEEP_ID    # on each machine
project: nosepose
method: bayes
run_cap: 40
metric:
  name: val/mae  # never a test/ figure, which would then no longer be a test
  goal: minimize
command:
  - ${env}
  - nosepose
  - train
  - logger=wandb
  - ${args_no_hyphens}
parameters:
  dataset:
    value: afw
  dataset.val:
    value: 60  # the usual 20 faces are too few to choose between 40 runs
  fit.lr:
    distribution: log_uniform_values
    min: 0.0003
    max: 0.01
  fit.weight_decay:
    distribution: log_uniform_values
    min: 0.003
    max: 0.3
  fit.batch_size:
    values: [32, 64, 128]
  model.dropout:
    distribution: uniform
    min: 0.0
    max: 0.5
  model.label_spread:
    distribution: uniform
    min: 0.0
    max: 1.0
  augment.occlusion:
    distribution: uniform
    min: 0.0
    max: 0.6
