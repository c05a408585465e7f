_target_: nosepose.datamodules.McGillDataModule
name: mcgill
reader: nosepose.datasets.mcgill.read
root: ${oc.env:NOSEPOSE_DATA,data}/mcgill
labels: null  # your label table; by default noses.csv in root, if there is one
positive: right  # the side of the image that the owners' positive yaw faces
val: 0.1
test: 0.52  # as the papers' 3,457 of 6,665
steps: 2500
classes:
  yaw: [-90, -67.5, -45, -22.5, 0, 22.5, 45, 67.5, 90]
