defaults:
  - job
  - _self_
  - dataset: ???
  - logger: local
  - task: model  # or the thesis's applications: tracking, alignment
