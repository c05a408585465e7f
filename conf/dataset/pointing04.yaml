_target_: nosepose.datamodules.Pointing04DataModule
name: pointing04
reader: nosepose.datasets.pointing04.read
root: ${oc.env:NOSEPOSE_DATA,data}/pointing04
download: true
model_labelled: nose boxes
val: 0   # all of people 1-10 train, as in the thesis; 186 holds one of them out
test: 0  # people 11-15 are prescribed
steps: 2000
augmentation: 2  # mirror only: its camera is level, so turned copies only blur the classes
classes:
  yaw: [-90, -75, -60, -45, -30, -15, 0, 15, 30, 45, 60, 75, 90]
  pitch: [-90, -60, -30, -15, 0, 15, 30, 60, 90]
