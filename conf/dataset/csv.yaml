_target_: nosepose.datamodules.CSVDataModule
name: csv
reader: nosepose.datasets.table.read
table: ${oc.env:NOSEPOSE_DATA,data}/csv/noses.csv
model_labelled: null  # what in the table a model made, such as "poses"; reports repeat it
negatives: null       # a folder of photos without faces, for detectors
occluders: null       # for model=head and proposal: a folder with hands/ and masks/ to lay over faces,
masked: null          # and a label table of faces in real masks
val: 0.15             # a share, or from 1 up a number of faces; unused if rows name this split
test: 0.2
steps: 2500
classes:
  yaw: [-90, -75, -60, -45, -30, -15, 0, 15, 30, 45, 60, 75, 90]
  pitch: [-60, -45, -30, -15, 0, 15, 30, 45, 60]
