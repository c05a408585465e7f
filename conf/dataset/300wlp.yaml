_target_: nosepose.datamodules.LP300WDataModule
name: 300wlp
reader: nosepose.datasets.lp300w.read
root: ${oc.env:NOSEPOSE_DATA,data}/300wlp
labels: null  # your label table; by default noses.csv in root, if there is one
parts: [HELEN, IBUG, LFPW]  # its fourth part, AFW, holds the faces of dataset=afw
val: 0.02
test: 0.05
steps: 20000
classes:
  yaw: [-90, -75, -60, -45, -30, -15, 0, 15, 30, 45, 60, 75, 90]
  pitch: [-60, -45, -30, -15, 0, 15, 30, 45, 60]
