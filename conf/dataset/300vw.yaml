_target_: nosepose.datamodules.VW300DataModule
name: 300vw
reader: nosepose.datasets.vw300.read
root: ${oc.env:NOSEPOSE_DATA,data}/300vw
every: 25              # use one frame in so many; task=tracking uses all
model_labelled: poses  # the mean shape is fitted to the owners' 2D landmarks
val: 0.1
test: 0  # the 64 test videos are prescribed
steps: 2500
classes:
  yaw: [-90, -75, -60, -45, -30, -15, 0, 15, 30, 45, 60, 75, 90]
  pitch: [-60, -45, -30, -15, 0, 15, 30, 45, 60]
