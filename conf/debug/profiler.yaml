# @package _global_
# Where the time goes, in logs/.
fit:
  steps: 50
trainer:
  profiler:
    _target_: lightning.pytorch.profilers.SimpleProfiler
    filename: profile
