_target_: nosepose.datamodules.SFEWDataModule
name: sfew
reader: nosepose.datasets.sfew.read
root: ${oc.env:NOSEPOSE_DATA,data}/sfew
labels: null  # your label table; by default noses.csv in root, if there is one
val: 0     # Train and Val are both trained on, as in the thesis
test: 0.2  # used only if the whole frames of Test are missing
steps: 2000
classes:
  yaw: [-90, -45, 0, 45, 90]
