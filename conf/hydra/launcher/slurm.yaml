# One Slurm job for each run of a sweep: -m hydra/launcher=slurm hydra.launcher.partition=NAME
defaults:
  - submitit_slurm

name: nosepose
cpus_per_task: 4
mem_gb: 16
timeout_min: 240
max_num_timeout: 20  # a job that runs out of time is queued again, and resumes
tasks_per_node: 1    # with several trainer.devices, the job starts its own processes
