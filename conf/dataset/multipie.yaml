_target_: nosepose.datamodules.MultiPIEDataModule
name: multipie
reader: nosepose.datasets.multipie.read
root: ${oc.env:NOSEPOSE_DATA,data}/multipie
labels: null  # your label table; by default noses.csv in root, if there is one
box: [54, 60]      # the thesis's nose box, in pixels around the tip
train_faces: null  # a number keeps that many at random
test_faces: null
seed: 0            # fixes those subsets
val: 0.03
test: 0  # people with even numbers are prescribed
steps: 10000
augmentation: 2  # mirror only: its cameras are level
classes:
  yaw: [-90, -75, -60, -45, -30, -15, 0, 15, 30, 45, 60, 75, 90]
