# @package _global_
# Each tracker from the best frame and from the first, scored where a clip has a same-named CSV.
defaults:
  - override /dataset: null

task: tracking
# A folder of labelled clips, or any one clip. dataset=300vw takes its place.
clips: ${oc.env:NOSEPOSE_DATA,data}/videos
model_labelled: true  # reports say that a model made the nose boxes; false if people did
trackers: [default, mdnet]
starts: [best, first]
checkpoint: shipped   # the pose model, for the pose score and the table's angles
detector: shipped     # finds the start's box, and is the default tracker's eye
pose_score:           # 1 up to `full` degrees of yaw, falling evenly to `at_profile` at 90
  full: 45
  at_profile: 0.25
seed: 0               # MDNet's
model:                # MDNet's frozen features
  backbone: resnet18.a1_in1k
  pretrained: true
