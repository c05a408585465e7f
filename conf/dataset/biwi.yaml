_target_: nosepose.datamodules.BIWIDataModule
name: biwi
reader: nosepose.datasets.biwi.read
root: ${oc.env:NOSEPOSE_DATA,data}/biwi
labels: null  # your label table; by default noses.csv in root, if there is one
relative_to: line_of_sight  # our convention; or colour_camera, or depth_camera as in most papers
val: 0.1
test: 0.3
steps: 2500
classes:
  yaw: [-90, -75, -60, -45, -30, -15, 0, 15, 30, 45, 60, 75, 90]
  pitch: [-60, -45, -30, -15, 0, 15, 30, 45, 60]
