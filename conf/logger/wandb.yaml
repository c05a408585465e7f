defaults:
  - csv
  - _self_

faces: false  # also send the sheets that show faces
init:         # arguments of wandb.init
  project: nosepose
  mode: ${oc.env:WANDB_MODE,online}
