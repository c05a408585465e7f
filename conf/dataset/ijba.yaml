_target_: nosepose.datamodules.IJBADataModule
name: ijba
reader: nosepose.datasets.ijba.read
root: ${oc.env:NOSEPOSE_DATA,data}/ijba
labels: null  # your label table; by default noses.csv in root, if there is one
val: 0.18   # as the paper's 1,500 of 8,234
test: 0.29  # and its 2,414
steps: 5000
augmentation: 10
classes:
  yaw: [-90, -45, 0, 45, 90]
