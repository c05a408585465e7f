# @package _global_
# The tool's head view. It sees more than the nose, so it is no method of the papers.
model:
  _target_: nosepose.modules.HeadView
  hard_negatives: 0.33  # share of crops without a head; most are the shipped detector's mistakes
  any_roll: 0.16        # shares of the faces: turned by any angle,
  close: 0.03           # overfilling their frame,
  poor_light: 0.07      # and dark, hazy or infrared-like
  head_weight: 1.2      # how much telling heads from the rest counts beside the rotation
  angle_weight: 0.5     # the same for errors in pitch and roll
  label_error: 0        # degrees by which the labels themselves may be off
  loss: null            # {_target_: CLASS}, called with the outputs and the batch
crop: {size: 64, region: 1.4, lift: 0, ablation: true}
augment: {turn: 11, photometric: 0.35, occlusion: 0.5, balance: 0.55}
fit: {batch_size: 256, lr: 0.0015, weight_decay: 0.03}
