_target_: nosepose.datamodules.SyntheticDataModule
name: synthetic
reader: nosepose.datasets.synthetic.read
count: 3000
seed: 0
val: 0.1
test: 0.15
steps: 1000
classes:
  yaw: [-90, -75, -60, -45, -30, -15, 0, 15, 30, 45, 60, 75, 90]
  pitch: [-45, -30, -15, 0, 15, 30, 45]
