# @package _global_
# The paper's LGIP on 49 subregions, with a short search inside each fold.
defaults:
  - cross_validation

model:
  descriptors: [lgip]
  grids: [7]
  costs: [2, 32]
  gammas: [0.5, 1, 2]
  search_folds: 5
