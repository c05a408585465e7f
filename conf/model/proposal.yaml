# @package _global_
# The network that proposes faces to the shipped head view.
model:
  _target_: nosepose.modules.HeadProposals
  patch: 128            # the side of a training patch, in pixels
  hard_negatives: 0.22  # in fine-tuning, the share of pastes that are the earlier model's mistakes
  any_roll: 0.2         # these three are as in head.yaml
  close: 0.03
  poor_light: 0.07
  box_slack: 0.55       # box error, in box sides, that does not lower the score to be learnt
  false_faces: 0.06     # a score of 0.5 allows so many in a validation scene
  loss: null            # {_target_: CLASS}, called with the outputs and the batch
augment: {turn: 14, photometric: 0.35, occlusion: 0.52, balance: 0.55}
fit: {lr: 0.001, weight_decay: 0.03}
