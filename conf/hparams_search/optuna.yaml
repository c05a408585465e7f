# @package _global_
# A search for the lowest validation error. It needs: pip install ".[search]"
defaults:
  - override /hydra/sweeper: optuna

hydra:
  mode: MULTIRUN
  sweeper:
    direction: minimize
    n_trials: 20
    n_jobs: 1
    sampler:
      seed: 0
    params:
      fit.lr: tag(log, interval(0.0003, 0.01))
      fit.weight_decay: tag(log, interval(0.003, 0.3))
