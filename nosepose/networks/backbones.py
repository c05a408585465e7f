"""Feature extractors for grey nose crops."""

import timm
import torch
from torch import nn
from torch.nn import functional

from nosepose.errors import InputError


def standardised(crops: torch.Tensor, noise: float = 4) -> torch.Tensor:
    """N×1×H×W, each crop with a mean of 0 and a spread near 1.

    A spread under `noise` grey levels stays small, so that a blank crop is not blown up.
    """
    shape = [int(length) for length in crops.shape[1:]]  # an export must know it
    return functional.layer_norm(crops.float(), shape, eps=noise**2).unsqueeze(1)


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _with_hidden_layers(
    convolutions: list[nn.Module], size: int, widths: list[int], dropout: float
) -> nn.Sequential:
    layers = nn.Sequential(*convolutions, nn.Flatten())
    inputs = feature_count(layers, size)
    for width in widths:
        layers.extend([nn.Dropout(dropout), nn.Linear(inputs, width), nn.ReLU(inplace=True)])
        inputs = width
    return layers


def alexnet(size: int, dropout: float) -> nn.Module:
    """CNN-NosePose: five convolutions and two of its three linear layers; the head is the third."""
    convolutions = [
        convolution(1, 32, kernel=5, stride=2),
        nn.MaxPool2d(2, ceil_mode=True),
        convolution(32, 64),
        nn.MaxPool2d(2, ceil_mode=True),
        convolution(64, 96),
        convolution(96, 96),
        convolution(96, 96),
        nn.MaxPool2d(2, ceil_mode=True),
    ]
    return _with_hidden_layers(convolutions, size, [256, 256], dropout)


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            convolution(channels, channels), *convolution(channels, channels)[:2]
        )
        nn.init.constant_(self.branch[-1].weight, 0.2)  # type: ignore[arg-type]

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return (features + self.branch(features)).relu()


def compact(size: int, dropout: float, stride: int = 3, deep: bool = True) -> nn.Module:
    """The shipped model's. Plain convolutions, which a CPU runs best, spent on the coarse maps."""
    optional = Residual if deep else nn.Identity
    convolutions = [
        convolution(1, 32, kernel=2 * stride, stride=stride),
        convolution(32, 64, stride=2),
        Residual(64),
        optional(64),
        convolution(64, 128, stride=2),
        Residual(128),
        optional(128),
        convolution(128, 64, kernel=1),
    ]
    return _with_hidden_layers(convolutions, size, [256], dropout)


def slim(size: int, dropout: float) -> nn.Module:
    """`compact` at a third of its cost, with the same names for the layers that it keeps."""
    return compact(size, dropout, stride=4, deep=False)


OWN_BACKBONES = {"alexnet": alexnet, "compact": compact, "slim": slim}


def timm_model(name: str, pretrained: bool, **options: object) -> nn.Module:
    """A timm network for grey input. Hub sources are refused, as a checkpoint can name one."""
    if ":" in name or not timm.is_model(name):
        raise InputError(
            f"model.backbone is {name!r}; choose a timm model such as resnet18.a1_in1k, "
            f"or for a pose model {' or '.join(OWN_BACKBONES)}"
        )
    try:
        return timm.create_model(name, pretrained=pretrained, in_chans=1, **options)  # type: ignore[arg-type]
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"model.backbone={name}: {error}; model.pretrained=false needs no download"
        ) from error


def build_backbone(name: str, size: int, dropout: float, pretrained: bool) -> nn.Module:
    if name in OWN_BACKBONES:
        return OWN_BACKBONES[name](size, dropout)
    config = timm.get_pretrained_cfg(name.partition(".")[0]) if timm.is_model(name) else None
    sized = {"img_size": size} if config and config.fixed_input_size else {}
    return timm_model(name, pretrained, num_classes=0, drop_rate=dropout, **sized)


@torch.no_grad()
def feature_count(backbone: nn.Module, size: int) -> int:
    count = backbone.eval()(torch.zeros(1, 1, size, size)).shape[1]
    backbone.train()
    return count
