# McGillFaces without the frames whose yaw label is inconsistent.
defaults:
  - mcgill
  - _self_

_target_: nosepose.datamodules.McGillFilteredDataModule
name: mcgill_filtered
reader: nosepose.datasets.mcgill.read_filtered
tags: null       # your table of image and tag; by default tags.csv in root, if there is one
tolerance: 22.5  # without a table: keep labels within these degrees of the shipped model's yaw
