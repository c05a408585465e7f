"""Pose networks: grey uint8 crops in, named outputs out, so that an export is complete."""

import torch
from torch import Tensor, nn

from nosepose.errors import InputError
from nosepose.networks.backbones import standardised

_CROSS = [[0, 0, 0, 0, 0, 1, 0, -1, 0], [0, 0, -1, 0, 0, 0, 1, 0, 0], [0, 1, 0, -1, 0, 0, 0, 0, 0]]


class ClassHead(nn.Module):
    """Log-probabilities for each axis."""

    def __init__(self, features: int, classes: dict[str, list[float]]) -> None:
        super().__init__()
        self.classes = classes
        self.linear = nn.Linear(features, sum(map(len, classes.values())))

    def forward(self, raw: Tensor) -> dict[str, Tensor]:
        return {axis: part.log_softmax(1) for axis, part in self._by_axis(raw).items()}

    def average(self, plain: Tensor, mirrored: Tensor) -> Tensor:
        parts, others = self._by_axis(plain), self._by_axis(mirrored)
        for axis, angles in self.classes.items():
            if axis == "pitch":
                parts[axis] = (parts[axis] + others[axis]) / 2
            elif angles == [-angle for angle in reversed(angles)]:
                parts[axis] = (parts[axis] + others[axis].flip(1)) / 2
        return torch.cat(list(parts.values()), 1)

    def _by_axis(self, raw: Tensor) -> dict[str, Tensor]:
        parts = raw.split([len(angles) for angles in self.classes.values()], 1)
        return dict(zip(self.classes, parts, strict=True))


class RotationHead(nn.Module):
    """A rotation from six numbers, and its expected error and uncertainty in degrees."""

    error_scale: Tensor
    label_error: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.linear = nn.Linear(features, 7)
        with torch.no_grad():  # start at the identity, 20° off
            self.linear.weight *= 0.1
            self.linear.bias.copy_(torch.tensor([1.0, 0, 0, 0, 1, 0, 3]))
        self.register_buffer("error_scale", torch.ones(()))
        self.register_buffer("label_error", torch.zeros(()))

    def average(self, plain: Tensor, mirrored: Tensor) -> Tensor:
        return (plain + mirrored * plain.new_tensor([1, -1, -1, -1, 1, 1, 1])) / 2

    def forward(self, raw: Tensor) -> dict[str, Tensor]:
        # In few operators: for one crop, each costs an export as much as a small layer.
        first, second, log_error = raw.unsqueeze(1).split([3, 3, 1], 2)
        error = log_error.reshape(-1).clamp(-2, 5).exp()
        x = _unit(first)
        across = (first @ raw.new_tensor(_CROSS)).view(-1, 3, 3)  # v @ across is first × v
        z = _unit(second @ across)
        y = _unit(-z @ across)
        variance = (error * self.error_scale).square() + self.label_error.square()
        return {
            "rotation": torch.cat([x, y, z], 1).transpose(1, 2),
            "error": error,
            "uncertainty": variance.sqrt().clamp(max=180),
        }


def _unit(rows: Tensor) -> Tensor:
    return rows / rows.norm(dim=2, keepdim=True).clamp(min=1e-12)


class PoseNetwork(nn.Module):
    """`backbone` turns N×1×S×S pixels into N×F features. Without `classes` it gives a rotation."""

    def __init__(
        self, backbone: nn.Module, size: int, classes: dict[str, list[float]], mirror_average: bool
    ) -> None:
        super().__init__()
        self.backbone, self.mirror_average = backbone, mirror_average
        with torch.no_grad():
            output = backbone.eval()(torch.zeros(1, 1, size, size))
        backbone.train()
        if not isinstance(output, Tensor) or output.ndim != 2:
            raise InputError("model.backbone must turn N×1×S×S pixels into N×F features")
        features = output.shape[1]
        self.head = ClassHead(features, classes) if classes else RotationHead(features)

    def forward(self, crops: Tensor) -> dict[str, Tensor]:
        pixels = standardised(crops)
        mirror = self.mirror_average and not self.training
        # One pass for both: ONNX Runtime has no 8-bit kernel for weights that two layers share.
        features = self.backbone(torch.cat([pixels, pixels.flip(3)]) if mirror else pixels)
        with torch.autocast(pixels.device.type, enabled=False):  # bfloat16 is too coarse for angles
            raw, count = self.head.linear(features.float()), pixels.shape[0]
            return self.head(self.head.average(raw[:count], raw[count:]) if mirror else raw)
