# @package _global_
# Our small nose detector.
model:
  _target_: nosepose.modules.TwoStageNoseDetector
  trains: [scan, close_up]  # proposal and refinement networks; one left out is kept from init=
  patch: 128           # the side of a training patch, in pixels
  second_look: 0.2     # proposals from this score are refined; null is never
  hard_negatives: 0.3  # in fine-tuning, the share of pastes that are the earlier model's mistakes
  hidden_noses: 0.05   # the share of faces whose nose is covered, and so must not be found
  recall_weight: 1     # the threshold has the best F-measure on validation: 1 is F1, 2 is F2
  box_slack: 0.167     # box error, in box sides, that does not lower the score to be learnt
  loss: null           # {_target_: CLASS}, called with the outputs and the batch
augment:
  folds: 2
  turn: 16
  photometric: 0.8
  occlusion: 0.35
  balance: 0.4
fit:
  lr: 0.003
  weight_decay: 0.03
