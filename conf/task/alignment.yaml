# @package _global_
# 3D landmarks from each true nose box and the predicted pose, scored by GTE.
defaults:
  - override /dataset: aflw2000

task: alignment
checkpoint: shipped  # the pose model: a run, a checkpoint or an ONNX file
shape: shipped       # or build, which writes mean_shape.csv, or the path of such a file
shape_faces: 300     # the first faces, kept for the shape; unused if the dataset has a train split
