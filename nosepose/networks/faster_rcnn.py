"""The thesis's detector: torchvision's Faster R-CNN on a timm backbone."""

from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.roi_heads import RoIHeads
from torchvision.models.detection.rpn import RegionProposalNetwork, RPNHead
from torchvision.ops import roi_align

from nosepose.errors import InputError
from nosepose.networks.backbones import convolution, timm_model
from nosepose.networks.detector import CELL, doubled, normalised

_CHANNELS = 48
_POOLED = 4
_NOSE_ANCHORS = (10, 16, 25, 39)
_FACE_ANCHORS = (60, 94)

Target = dict[str, Tensor]
"""`boxes` and `labels` as in torchvision, and `ignored`: regions that teach nothing."""


def _is_ignored(boxes: Tensor, target: Target) -> Tensor:
    centres, regions = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2, target["ignored"]
    return ((regions[:, :2] <= centres) & (centres <= regions[:, 2:])).all(2).any(1)


class _Proposals(RegionProposalNetwork):
    def assign_targets_to_anchors(self, anchors: list[Tensor], targets: list[Target]) -> Any:
        labels, matches = super().assign_targets_to_anchors(anchors, targets)
        for label, boxes, target in zip(labels, anchors, targets, strict=True):
            label[(label == 0) & _is_ignored(boxes, target)] = -1  # -1 is never sampled
        return labels, matches


class _Pooling(nn.Module):
    """RoIAlign over twice each box, since a small nose is known by the face around it."""

    def forward(self, features: dict[str, Tensor], boxes: list[Tensor], _: Any) -> Tensor:
        wide = [1.5 * box - 0.5 * box[:, [2, 3, 0, 1]] for box in boxes]
        return roi_align(features["cells"], wide, _POOLED, 1 / CELL, sampling_ratio=1, aligned=True)


def _timm_maps(name: str, pretrained: bool) -> nn.Module:
    levels: Any = timm_model(name, False, features_only=True).feature_info
    if not {CELL, 2 * CELL} <= set(strides := levels.reduction()):
        raise InputError(f"model.backbone={name} has no maps at strides 8 and 16; try a ResNet")
    indices = [levels.out_indices[strides.index(stride)] for stride in (CELL, 2 * CELL)]
    return timm_model(name, pretrained, features_only=True, out_indices=indices)


class _Features(nn.Module):
    """A backbone's two maps, at strides 8 and 16, merged into one."""

    def __init__(self, backbone: str | nn.Module, pretrained: bool) -> None:
        super().__init__()
        self.body = _timm_maps(backbone, pretrained) if isinstance(backbone, str) else backbone
        with torch.no_grad():
            maps = self.body.eval()(torch.zeros(1, 1, 8 * CELL, 8 * CELL))
        self.body.train()
        if [one.shape[2:] for one in maps] != [(8, 8), (4, 4)]:
            raise InputError("model.backbone must give two maps, at strides 8 and 16")
        fine, coarse = (one.shape[1] for one in maps)
        self.fine, self.coarse = convolution(fine, _CHANNELS, 1), convolution(coarse, _CHANNELS)

    def forward(self, images: Tensor) -> Tensor:
        fine, coarse = self.body(images)
        return (self.fine(fine) + doubled(self.coarse(coarse))).float()


class NoseRcnn(nn.Module):
    def __init__(self, backbone: str | nn.Module, pretrained: bool, faces: bool) -> None:
        super().__init__()
        self.features = _Features(backbone, pretrained)
        self.make_heads(faces)

    def make_heads(self, faces: bool) -> None:
        sizes = _NOSE_ANCHORS + _FACE_ANCHORS * faces
        # A nose is about as small as a cell, so the overlaps asked for are below the usual ones.
        self.rpn = _Proposals(
            AnchorGenerator((sizes,), ((1.0,),)),
            RPNHead(_CHANNELS, len(sizes)),
            fg_iou_thresh=0.45,
            bg_iou_thresh=0.2,
            batch_size_per_image=256,
            positive_fraction=0.5,
            pre_nms_top_n={"training": 60, "testing": 2000},
            post_nms_top_n={"training": 24, "testing": 600},
            nms_thresh=0.6,
        )
        self.roi_heads = RoIHeads(
            _Pooling(),
            TwoMLPHead(_CHANNELS * _POOLED**2, 256),
            FastRCNNPredictor(256, 2 + faces),
            fg_iou_thresh=0.4,
            bg_iou_thresh=0.3,
            batch_size_per_image=24,
            positive_fraction=0.5,
            bbox_reg_weights=None,
            score_thresh=0.05,
            nms_thresh=0.3,
            detections_per_img=500,
        )

    def losses(self, pixels: Tensor, targets: list[Target]) -> dict[str, Tensor]:
        images, features = self._look(pixels)
        with torch.autocast(pixels.device.type, enabled=False):  # bfloat16 is too coarse for boxes
            proposals, proposal_losses = self.rpn(images, features, targets)
            kept = [p[~_is_ignored(p, t)] for p, t in zip(proposals, targets, strict=True)]
            return proposal_losses | self.roi_heads(features, kept, images.image_sizes, targets)[1]

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        images, features = self._look(pixels)
        proposals, _ = self.rpn(images, features)
        return self.roi_heads(features, proposals, images.image_sizes)[0][0]

    def _look(self, pixels: Tensor) -> tuple[ImageList, dict[str, Tensor]]:
        """Stands in for torchvision's transform, whose resizing the pyramid makes needless."""
        images = normalised(pixels)
        sizes = [(pixels.shape[1], pixels.shape[2])] * len(pixels)
        return ImageList(images, sizes), {"cells": self.features(images)}
