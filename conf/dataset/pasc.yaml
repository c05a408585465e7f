_target_: nosepose.datamodules.PaSCDataModule
name: pasc
reader: nosepose.datasets.pasc.read
root: ${oc.env:NOSEPOSE_DATA,data}/pasc
labels: null  # your label table; by default noses.csv in root, if there is one
val: 0.1
test: 0.52  # as the papers' 6,243 of 12,027
steps: 2500
classes:
  yaw: [-90, -45, 0, 45, 90]
