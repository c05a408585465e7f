_target_: nosepose.datamodules.FAW3DDataModule
name: 3dfaw
reader: nosepose.datasets.faw3d.read
root: ${oc.env:NOSEPOSE_DATA,data}/3dfaw
labels: null  # your label table; by default noses.csv in root, if there is one
model_labelled: poses  # the mean shape is fitted to the owners' 3D landmarks
val: 0   # its people are not named, so a draw would put them on both sides
test: 0  # the challenge's validation faces are prescribed, as in the thesis
steps: 5000
classes:
  yaw: [-90, -75, -60, -45, -30, -15, 0, 15, 30, 45, 60, 75, 90]
  pitch: [-60, -45, -30, -15, 0, 15, 30, 45, 60]
