# CNN-NosePose.
_target_: nosepose.modules.CNNNosePose
target: yaw           # classes of yaw, pitch or both; or a continuous rotation
backbone: alexnet     # 5 convolutions and 3 linear layers; or compact, slim, any timm model, or a _target_
pretrained: true      # start a timm backbone from its published weights
dropout: 0.2
label_spread: 0.5     # width of the soft class labels, in classes; 0 is one-hot
label_error: 0        # degrees by which the labels themselves may be off; widens the uncertainty
angle_weight: 0       # for a rotation: how much pitch and roll errors count beside its own
mirror_average: true  # predict on the crop and on its mirror image
loss: null            # {_target_: CLASS}, called with the outputs and the batch
