# The thesis's training subset of this size, with its reduced test set.
defaults:
  - multipie
  - _self_

name: multipie_900
train_faces: 900
test_faces: 10000
val: 0
steps: 2500
