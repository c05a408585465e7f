"""Pretrained features of many boxes near one place, from a single pass of the network."""

import numpy as np
import torch
from torchvision.ops import roi_align

from nosepose.errors import InputError
from nosepose.geometry.boxes import box_centres, box_sides
from nosepose.geometry.crops import resample
from nosepose.networks.backbones import timm_model

BOX_PIXELS = 40
"""The side to which the followed box is scaled."""
GRID = 4
"""A box is described by GRID×GRID feature vectors."""
CONTEXT = 1.3
"""How much more than a box is described, as in MDNet's padded crops."""
_STAGE = 2
"""In timm's numbering, usually the maps at an eighth of the input's size."""


class RegionEncoder:
    """The frozen first stages of a timm network."""

    def __init__(self, backbone: str, pretrained: bool) -> None:
        network = timm_model(backbone, pretrained, features_only=True, out_indices=[_STAGE])
        if getattr(network, "pretrained_cfg", {}).get("fixed_input_size"):
            raise InputError(
                f"model.backbone={backbone} takes only one input size; "
                "choose a convolutional network such as resnet18.a1_in1k"
            )
        self.stride: int = network.feature_info.reduction()[0]  # type: ignore[union-attr,operator]
        self.network = network.eval().requires_grad_(False)

    def view(self, rgb: np.ndarray, box: np.ndarray, reach: float) -> "View":
        """The features of a square around `box` that is `reach` boxes wide."""
        size = self.stride * round(reach * BOX_PIXELS / self.stride) + 1
        step, middle = box_sides(box) / BOX_PIXELS, size // 2
        origin = box_centres(box) - step * middle
        grey = resample(rgb, np.column_stack([step * np.eye(2), origin]), size, size)
        # Brightness and contrast are set by the face, whatever lies at the edges.
        near = slice(middle - BOX_PIXELS, middle + BOX_PIXELS)
        pixels = (grey - grey[near, near].mean()) / (grey[near, near].std() + 2)
        [maps] = self.network(torch.tensor(pixels, dtype=torch.float32)[None, None])
        return View(maps, origin, step * self.stride)


class View:
    """Feature maps whose first cell lies at the image pixel `origin`, `cell` pixels apart."""

    def __init__(self, maps: torch.Tensor, origin: np.ndarray, cell: float) -> None:
        self.maps, self.origin, self.cell = maps, origin, cell

    def describe(self, boxes: np.ndarray) -> torch.Tensor:
        """N×features, by RoIAlign."""
        centres = (box_centres(boxes) - self.origin) / self.cell + 0.5
        half = CONTEXT * (boxes[:, 2:] - boxes[:, :2]) / self.cell / 2
        regions = torch.tensor(np.hstack([centres - half, centres + half]), dtype=torch.float32)
        return roi_align(self.maps, [regions], GRID, sampling_ratio=1, aligned=True).flatten(1)
