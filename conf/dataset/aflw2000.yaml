_target_: nosepose.datamodules.AFLW2000DataModule
name: aflw2000
reader: nosepose.datasets.aflw2000.read
root: ${oc.env:NOSEPOSE_DATA,data}/aflw2000
val: 0
test: 0  # every face is prescribed for testing; only folds= trains on them
steps: 2500
classes:
  yaw: [-90, -75, -60, -45, -30, -15, 0, 15, 30, 45, 60, 75, 90]
  pitch: [-60, -45, -30, -15, 0, 15, 30, 45, 60]
