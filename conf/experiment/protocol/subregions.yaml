# @package _global_
# LGIP on each grid in turn, as a sweep. C and γ are where the SVM's search starts.
model:
  descriptors: [lgip]
  grids: [7]
  costs: [32]
  gammas: [1]
  search_folds: 2  # there is nothing to choose
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.grids: "[1],[2],[3],[4],[5],[6],[7],[8],[9],[10]"
