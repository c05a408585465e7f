"""The thesis's variant that finds faces first, and then one nose inside each."""

import numpy as np

from nosepose.inference.detectors.protocol import FACE, Detections
from nosepose.inference.detectors.pyramid import Pyramid
from nosepose.inference.detectors.single_stage import SingleStageDetector


class InsideFaceDetector(SingleStageDetector):
    def _noses(self, pyramid: Pyramid, shape: tuple[int, ...], threshold: float) -> Detections:
        faces = self._propose(pyramid, FACE, threshold)
        noses = self._best_in(pyramid, faces.boxes)
        return Detections(noses.boxes, np.minimum(noses.scores, faces.scores))
