"""The shipped detector's network: each 8×8 cell gives a score and a square nose box."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nosepose.inference.description import Description
from nosepose.networks.backbones import Residual, convolution

CELL = 8
_TYPICAL_SIDE = 18.0


def normalised(pixels: Tensor) -> Tensor:
    return (pixels.float().unsqueeze(1) - 112) / 64


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


def cell_centres(like: Tensor) -> Tensor:
    """2×H×W: x and y in pixels, for a map shaped like `like`."""
    rows, columns = (torch.arange(n, device=like.device) for n in like.shape[-2:])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy")).float() * CELL + (CELL - 1) / 2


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
        logits, tips, sides = self.cells(pixels)
        boxes = torch.cat([tips - sides / 2, tips + sides / 2], 1)
        return {"boxes": boxes[0].flatten(1).T, "scores": logits.flatten().sigmoid()}
