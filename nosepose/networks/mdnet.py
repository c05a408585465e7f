"""An online tracker after MDNet (Nam and Han 2016), which the thesis follows noses with.

Small fully connected layers learn to tell the target from its surroundings, on frozen
convolutional features, and go on learning while they track. They know nothing of noses.
"""

from collections import deque

import numpy as np
import torch
from torch import nn

from nosepose.geometry.boxes import box_areas, box_centres, box_sides, overlap_areas
from nosepose.media.photos import Photo, as_rgb
from nosepose.networks.regions import RegionEncoder, View

BACKBONE = "resnet18.a1_in1k"
WIDTH = 128
CANDIDATES = 256
BEST_CANDIDATES = 5
SPREAD = 0.3
"""The candidates' standard deviation around the last box, in box sides."""
WIDEST_SPREAD, FINE_SPREAD = 1.0, 0.08
SCALE_SPREAD = 0.04
POSITIVE_IOU = 0.7
FIRST_NEGATIVE_IOU, NEGATIVE_IOU = 0.5, 0.3
FIRST_STEPS, UPDATE_STEPS = 50, 10
UPDATE_EVERY = 5
LONG_TERM, SHORT_TERM = 100, 20
"""How many of the last successful frames an update remembers."""
BATCH_POSITIVES, HARD_NEGATIVES, MINED_NEGATIVES = 32, 96, 1024
LEARNING_RATE = 3e-4
DROPOUT = 0.5
RIDGE = 10_000
SMALLEST_SIDE = 6
_REACH = 4


class MDNet:
    """A `Follower`. Each `start` forgets all that was learnt, and replays the same random draws.

    Args:
        backbone: A convolutional timm network.
        pretrained: Use its ImageNet weights, which timm downloads once.
        seed: Fixes the sampling and the new layers.
    """

    def __init__(self, backbone: str = BACKBONE, pretrained: bool = True, seed: int = 0) -> None:
        self.seed = seed
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            self.encoder = RegionEncoder(backbone, pretrained)

    def start(self, rgb: Photo, box: np.ndarray) -> None:
        self.rng = np.random.default_rng(self.seed)
        self.box, self.spread, self.frames = np.array(box, float), SPREAD, 0
        view = self.encoder.view(as_rgb(rgb), self.box, _REACH + 2)
        positives = view.describe(self._near(500, POSITIVE_IOU))
        negatives = view.describe(self._around(5000, FIRST_NEGATIVE_IOU, _REACH + 2))
        self.classifier = Classifier(negatives, self.rng)
        self.classifier.learn(positives, negatives, FIRST_STEPS)
        boxes = self._near(1000, 0.6)
        self.regressor = BoxRegressor(view.describe(boxes), boxes, self.box)
        self.positives = deque([positives[:50].clone()], LONG_TERM)
        self.negatives = deque([negatives[:200].clone()], SHORT_TERM)

    def follow(self, rgb: Photo) -> np.ndarray | None:
        """The box in the next frame, or None while nothing near it looks like the target."""
        rgb = as_rgb(rgb)
        self.frames += 1
        view = self.encoder.view(rgb, self.box, _REACH + 4 * (self.spread - SPREAD))
        # A wide search is too sparse to land on the target, so a second one goes around its best.
        coarse = self._candidates(box_centres(self.box), self.spread, rgb.shape)
        leader = coarse[self.classifier(view.describe(coarse)).argmax()]
        candidates = self._candidates(box_centres(leader), FINE_SPREAD, rgb.shape)
        features = view.describe(candidates)
        scores, best = self.classifier(features).topk(BEST_CANDIDATES)
        if scores.mean() <= 0:
            if self.spread == SPREAD:  # the memory stays as it is while the target is lost
                self._update(SHORT_TERM)
            self.spread = min(1.2 * self.spread, WIDEST_SPREAD)
            return None
        self.box, self.spread = candidates[best.numpy()].mean(0), SPREAD
        self._remember(view)
        if self.frames % UPDATE_EVERY == 0:
            self._update(LONG_TERM)
        return self.regressor(features[best], candidates[best.numpy()]).mean(0)

    def _remember(self, view: View) -> None:
        self.positives.append(view.describe(self._near(50, POSITIVE_IOU)))
        self.negatives.append(view.describe(self._around(200, NEGATIVE_IOU, _REACH)))

    def _update(self, frames: int) -> None:
        positives = torch.cat(list(self.positives)[-frames:])
        self.classifier.learn(positives, torch.cat(list(self.negatives)), UPDATE_STEPS)

    def _candidates(self, centre: np.ndarray, spread: float, shape: tuple[int, ...]) -> np.ndarray:
        side, corner = box_sides(self.box), np.array(shape[1::-1]) - 1
        draws = self.rng.normal(size=(CANDIDATES, 3)).clip(-2.5, 2.5)
        centres = (centre + spread * side * draws[:, :2]).clip(0, corner)
        sides = (side * np.exp(SCALE_SPREAD * draws[:, 2])).clip(SMALLEST_SIDE, max(shape))
        return _shaped_like(self.box, centres, sides)

    def _near(self, count: int, least_iou: float) -> np.ndarray:
        boxes = self._scattered(10 * count, 0.5 * (1 - least_iou), 0.2)
        return boxes[_ious(boxes, self.box) >= least_iou][:count]

    def _around(self, count: int, most_iou: float, reach: float) -> np.ndarray:
        """Most of them close by, where the confusing ones are, and the rest all over the view."""
        close = self._scattered(3 * count, 0.7, 0.6)
        boxes = self.rng.permutation(
            np.vstack([close, self._scattered(2 * count, (reach - 1) / 2, 0.3)])
        )
        return boxes[_ious(boxes, self.box) <= most_iou][:count]

    def _scattered(self, count: int, shift: float, log_scale: float) -> np.ndarray:
        side, draws = box_sides(self.box), self.rng.uniform(-1, 1, (count, 3))
        centres = box_centres(self.box) + shift * side * draws[:, :2]
        return _shaped_like(self.box, centres, side * np.exp(log_scale * draws[:, 2]))


class Classifier:
    """Scores features: above 0 means more likely the target than not."""

    def __init__(self, typical: torch.Tensor, rng: np.random.Generator) -> None:
        self.rng, self.mean, self.spread = rng, typical.mean(0), typical.std() + 1e-6
        with torch.random.fork_rng([]):
            torch.manual_seed(rng.integers(2**32))
            self.layers = nn.Sequential(
                nn.Linear(typical.shape[1], WIDTH),
                nn.ReLU(),
                nn.Linear(WIDTH, WIDTH),
                nn.ReLU(),
                nn.Linear(WIDTH, 1),
            )
        self.optimizer = torch.optim.AdamW(self.layers.parameters(), LEARNING_RATE, fused=True)

    @torch.no_grad()
    def __call__(self, features: torch.Tensor) -> torch.Tensor:
        return self._logits(features)

    @torch.enable_grad()
    def learn(self, positives: torch.Tensor, negatives: torch.Tensor, steps: int) -> None:
        labels = (torch.arange(BATCH_POSITIVES + HARD_NEGATIVES) < BATCH_POSITIVES).float()
        for _ in range(steps):
            pool = self._some(negatives, MINED_NEGATIVES)
            hardest = pool[self(pool).topk(HARD_NEGATIVES).indices]
            batch = torch.cat([self._some(positives, BATCH_POSITIVES), hardest])
            kept = torch.from_numpy(self.rng.random(batch.shape, np.float32) >= DROPOUT)
            batch = self.mean + (batch - self.mean) * kept / (1 - DROPOUT)
            self.optimizer.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(self._logits(batch), labels).backward()
            self.optimizer.step()

    def _logits(self, features: torch.Tensor) -> torch.Tensor:
        return self.layers((features - self.mean) / self.spread)[:, 0]

    def _some(self, features: torch.Tensor, count: int) -> torch.Tensor:
        return features[self.rng.permutation(max(len(features), count))[:count] % len(features)]


class BoxRegressor:
    """Ridge regression from a box's features to the shift and scaling that put it on the target."""

    def __init__(self, features: torch.Tensor, boxes: np.ndarray, target: np.ndarray) -> None:
        self.mean, self.spread = features.mean(0), features.std() + 1e-6
        sides = box_sides(boxes)[:, None]
        shifts = (box_centres(target) - box_centres(boxes)) / sides
        moves = torch.tensor(np.hstack([shifts, np.log(box_sides(target) / sides)])).float()
        x = (features - self.mean) / self.spread
        # The dual form, as there are fewer samples than features.
        self.weights = x.T @ torch.linalg.solve(x @ x.T + RIDGE * torch.eye(len(x)), moves)

    def __call__(self, features: torch.Tensor, boxes: np.ndarray) -> np.ndarray:
        moves = ((features - self.mean) / self.spread @ self.weights).numpy()
        sides = box_sides(boxes)
        centres = box_centres(boxes) + moves[:, :2] * sides[:, None]
        return _shaped_like(boxes[0], centres, sides * np.exp(moves[:, 2]))


def _shaped_like(box: np.ndarray, centres: np.ndarray, sides: np.ndarray) -> np.ndarray:
    half = sides[:, None] * (box[2:] - box[:2]) / box_sides(box) / 2
    return np.hstack([centres - half, centres + half])


def _ious(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    overlaps = overlap_areas(boxes, box[None])[:, 0]
    return overlaps / (box_areas(boxes) + box_areas(box) - overlaps)
