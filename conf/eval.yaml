defaults:
  - job
  - _self_
  - dataset: ???
  - logger: csv
  - task: model  # or the thesis's applications: tracking, alignment
