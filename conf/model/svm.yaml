# @package _global_
# SVM-NosePose. The search picks from these lists by cross-validation on the training faces.
model:
  _target_: nosepose.modules.SVMNosePose
  target: yaw  # or pitch, both
  descriptors: [lgip, lgip37, lbp, lgp]
  grids: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]  # k for k × k subregions
  costs: [0.5, 2, 8, 32, 128, 512, 2048]
  gammas: [0.0625, 0.125, 0.25, 0.5, 1, 2, 4, 8]  # over the median squared distance
  search_folds: 10
  max_crops: 6000  # faces × augmented views, up to 12000; time and memory grow with its square
crop:
  size: 64
