# The thesis's training subset of this size, with its reduced test set.
defaults:
  - multipie
  - _self_

name: multipie_7000
train_faces: 7000
test_faces: 10000
val: 0
steps: 2500
