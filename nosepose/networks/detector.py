"""The shipped detector's networks. In the scan, each 8×8 cell gives a score and a square nose
box. The close-up network then judges each candidate, and corrects its box."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nosepose.geometry.boxes import NOSE_BOX_SIDE
from nosepose.inference.description import Description
from nosepose.inference.detectors import REFINEMENT_CROP
from nosepose.networks.backbones import Residual, convolution, standardised

CELL = 8
GREY_MEAN, GREY_SPREAD = 112, 64
_TYPICAL_SIDE = 18.0


def normalised(pixels: Tensor) -> Tensor:
    return (pixels.float().unsqueeze(1) - GREY_MEAN) * (1 / GREY_SPREAD)


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


def cell_centres(like: Tensor) -> Tensor:
    """2×H×W: x and y in pixels, for a map shaped like `like`."""
    rows, columns = (torch.arange(n, device=like.device) for n in like.shape[-2:])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy")).float() * CELL + (CELL - 1) / 2


def _detections(logits: Tensor, tips: Tensor, sides: Tensor) -> dict[str, Tensor]:
    """From N×C or 1×C×H×W. Rows are made last, as arithmetic on short ones is slow."""
    boxes = torch.cat([tips - sides / 2, tips + sides / 2], 1)
    rows = boxes if boxes.ndim == 2 else boxes[0].flatten(1).T
    return {"boxes": rows, "scores": logits.flatten().sigmoid()}


class CloseUpNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(1, 32, kernel=8, stride=4),
            convolution(32, 64, stride=2),
            Residual(64),
            convolution(64, 96, stride=2),
            Residual(96),
            convolution(96, 48, kernel=1),
            nn.Flatten(),
            nn.Linear(48 * 4 * 4, 128),
            nn.ReLU(inplace=True),
        )
        self.head = nn.Linear(128, 4)
        with torch.no_grad():
            self.head.weight *= 0.1

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Score logits N×1, tips N×2 and box sides N×1."""
        features = self.body(standardised(pixels))
        with torch.autocast(pixels.device.type, enabled=False):
            logits, offsets, log_sides = self.head(features.float()).split([1, 2, 1], 1)
        side = NOSE_BOX_SIDE * REFINEMENT_CROP.size / REFINEMENT_CROP.region
        tips = offsets * (side / 4) + (REFINEMENT_CROP.size - 1) / 2
        return logits, tips, (log_sides / 4).exp() * side


class NoseDetector(nn.Module):
    def __init__(self, description: Description, pretrained: bool = False) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            convolution(1, 16, kernel=6, stride=4),
            convolution(16, 32, stride=2),
            convolution(32, 32),
        )
        self.middle = nn.Sequential(convolution(32, 64, stride=2), Residual(64))
        self.coarse = nn.Sequential(
            convolution(64, 96, stride=2), Residual(96), convolution(96, 64, kernel=1)
        )
        self.merge_middle = convolution(64, 32)
        self.merge_fine = convolution(32, 32)
        self.head = nn.Conv2d(32, 4, 1)
        with torch.no_grad():  # nearly all cells are background
            self.head.weight *= 0.1
            self.head.get_parameter("bias").copy_(torch.tensor([-4.5, 0, 0, 0]))
        if description.search and description.search.close_up:
            self.close_up = CloseUpNetwork()

    def cells(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Score logits N×1×H×W, tips N×2×H×W and box sides N×1×H×W."""
        fine = self.fine(normalised(pixels))
        middle = self.middle(fine)
        middle = self.merge_middle(middle + doubled(self.coarse(middle)))
        maps = self.head(self.merge_fine(fine + doubled(middle))).float()
        logits, offsets, log_sides = maps.split([1, 2, 1], 1)
        sides = log_sides.clamp(-2, 2).exp() * _TYPICAL_SIDE
        return logits, cell_centres(maps) + offsets * CELL, sides

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        """One image whose sides are multiples of 32, or any number of close-ups."""
        if pixels.shape[2] == REFINEMENT_CROP.size:
            return _detections(*self.close_up(pixels))
        return _detections(*self.cells(pixels))
