"""The types, ranges and defaults of `augment`, which conf/train.yaml explains."""

from typing import Literal

from pydantic import NonNegativeFloat

from nosepose.settings import Section, Share

Folds = Literal[1, 2, 6, 10, 14]


class AugmentSettings(Section):
    folds: Folds = 14
    turn: NonNegativeFloat = 0
    shift: NonNegativeFloat = 0.04
    zoom: NonNegativeFloat = 0.08
    stretch: NonNegativeFloat = 0.04
    photometric: Share = 1
    occlusion: Share = 0.3
    keyhole: Share = 0
    fabrics: Share = 0
    swing: NonNegativeFloat = 0
    balance: Share = 0
