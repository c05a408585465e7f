"""The head view: from a coarse crop around a nose, whether it is a head, its box and its pose."""

import torch
from torch import Tensor, nn

from nosepose.geometry.boxes import NOSE_BOX_SIDE
from nosepose.geometry.crops import CropRule
from nosepose.networks.backbones import compact, feature_count, standardised
from nosepose.networks.pose import RotationHead


class HeadNetwork(nn.Module):
    def __init__(self, crop: CropRule) -> None:
        super().__init__()
        self.crop = crop
        self.backbone = compact(crop.size, dropout=0, stride=4)
        features = feature_count(self.backbone, crop.size)
        self.head = RotationHead(features)
        self.head_box = nn.Linear(features, 5)
        with torch.no_grad():
            self.head_box.weight *= 0.1

    def forward(self, crops: Tensor) -> dict[str, Tensor]:
        """`boxes` are nose boxes in the crop's pixels; `logit` is for there being a head."""
        features = self.backbone(standardised(crops, noise=1))
        with torch.autocast(crops.device.type, enabled=False):  # bfloat16 is too coarse for angles
            features = features.float()
            pose = self.head(self.head.linear(features))
            logit, nose, offsets, log_sides = self.head_box(features).split([1, 1, 2, 1], 1)
        side = NOSE_BOX_SIDE * self.crop.size / self.crop.region
        tips = offsets * (side / 4) + (self.crop.size - 1) / 2
        half = (log_sides / 4).exp() * (side / 2)
        boxes = torch.cat([tips - half, tips + half], 1)
        return pose | {
            "boxes": boxes,
            "logit": logit.squeeze(1),
            "nose_visible": nose.squeeze(1).sigmoid(),
        }
