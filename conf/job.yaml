# What training and evaluation share.
threads: null  # CPU threads; null takes all
trust: false   # run the classes of your own that a checkpoint or a resumed run names

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  output_subdir: null  # the job writes .hydra/ itself, unless the folder holds a run already
  callbacks:
    compare:
      _target_: nosepose.training.runs.sweeps.CompareRuns
  job_logging:
    formatters:
      simple:
        format: "%(asctime)s  %(message)s"
        datefmt: "%H:%M:%S"
    root:
      level: WARNING
    loggers:
      nosepose:
        level: INFO
