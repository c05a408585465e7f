"""What the detectors' losses count."""

from functools import partial

import numpy as np
import pytest
import torch

from nosepose.modules import FasterRCNNNoseDetector, TwoStageNoseDetector

RCNN = partial(FasterRCNNNoseDetector, "resnet10t", pretrained=False, faces=False)


@pytest.mark.parametrize("kind", [TwoStageNoseDetector, RCNN])
def test_ignored_regions_teach_nothing(kind):
    torch.manual_seed(0)
    module = kind()
    pixels = torch.randint(0, 255, (2, 96, 96), dtype=torch.uint8)
    noses = torch.tensor([[[40.0, 40, 56, 56]]] * 2)
    bias = (
        module.network.head.bias
        if kind is TwoStageNoseDetector
        else module.network.rpn.head.cls_logits.bias
    )

    def push_on_scores(region):
        ignored = torch.tensor([[region]] * 2)
        batch = {"pixels": pixels, "noses": noses, "faces": noses, "ignored": ignored}
        loss = module.loss(module.outputs(batch), batch)
        gradient = torch.autograd.grad(loss, bias)[0]
        return gradient[0] if kind is TwoStageNoseDetector else gradient.sum()

    bias.data[: 1 if kind is TwoStageNoseDetector else None] = 0
    assert push_on_scores([np.nan] * 4) > 0  # background outweighs the nose and lowers the scores
    assert push_on_scores([-99.0, -99, 999, 999]) <= 0
