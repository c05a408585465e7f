_target_: nosepose.datamodules.AFWDataModule
name: afw
reader: nosepose.datasets.afw.read
root: ${oc.env:NOSEPOSE_DATA,data}/afw
download: true
val: 20
test: 200
steps: 2000
augmented_test: 14  # also score the paper's mirrored and turned test faces
detect_at: 640      # detectors are scored on photos scaled to this longest side
classes:
  yaw: [-90, -75, -60, -45, -30, -15, 0, 15, 30, 45, 60, 75, 90]
