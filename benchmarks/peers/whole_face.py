"""YuNet with opentrack's network or FSA-Net, from their published weights in the peers folder."""

import os
from abc import abstractmethod
from functools import cache

import cv2
import numpy as np

from benchmarks.folders import peer_file
from benchmarks.systems import Found, Pose, TakesBoxes
from nosepose.geometry.boxes import NOSE_BOX_SIDE, box_centres, squares
from nosepose.geometry.rotations import angles_to_rotations

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

_FACE_SIZE = 0.74  # of the height of YuNet's box, on the corpus's validation faces


@cache
def _session(name: str) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return ort.InferenceSession(peer_file(f"{name}.onnx"), options)


def yunet(
    rgb: np.ndarray, threshold: float = 0.6, longest: int = 640
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Face boxes, nose tips and scores."""
    scale = min(1.0, longest / max(rgb.shape[:2]))
    if scale < 1:
        rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    height, width = (-(-length // 32) * 32 for length in rgb.shape[:2])
    blob = np.zeros((1, 3, height, width), np.float32)
    blob[0, :, : rgb.shape[0], : rgb.shape[1]] = rgb[..., ::-1].transpose(2, 0, 1)
    outputs, parts = _session("yunet").run(None, {"input": blob}), []
    for level, stride in enumerate((8, 16, 32)):
        kind, presence, boxes, points = (output[0] for output in outputs[level::3])
        scores = np.sqrt(kind[:, 0].clip(0, 1) * presence[:, 0].clip(0, 1))
        kept = np.flatnonzero(scores > threshold)
        cells = np.column_stack(np.divmod(kept, width // stride)[::-1])
        sides, tips = np.exp(boxes[kept, 2:]), cells + points[kept, 4:6]
        places = np.column_stack([cells + boxes[kept, :2] - sides / 2, sides, tips])
        parts.append(np.column_stack([places * stride / scale, scores[kept]]))
    rows = np.concatenate(parts)
    best = cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 6].tolist(), threshold, 0.3)
    rows = rows[np.array(best, int)]
    return np.column_stack([rows[:, :2], rows[:, :2] + rows[:, 2:4]]), rows[:, 4:6], rows[:, 6]


def yunet_noses(faces: np.ndarray, tips: np.ndarray) -> np.ndarray:
    return squares(tips, NOSE_BOX_SIDE * _FACE_SIZE * (faces[:, 3] - faces[:, 1]))


class _AfterYunet(TakesBoxes):
    @abstractmethod
    def _angles(self, rgb: np.ndarray, face: np.ndarray) -> np.ndarray: ...

    def on_box(self, rgb: np.ndarray, nose: np.ndarray, face: np.ndarray) -> Pose:
        return Pose(self._angles(rgb, face))

    def on_photo(self, rgb: np.ndarray) -> Found:
        faces, tips, _ = yunet(rgb)
        angles = np.reshape([self._angles(rgb, face) for face in faces], (-1, 3))
        return Found(yunet_noses(faces, tips), angles_to_rotations(angles))


class Opentrack(_AfterYunet):
    """Each pass refines the box for the next. Two are more accurate, and one is faster."""

    name = "opentrack"

    def __init__(self, passes: int) -> None:
        self.passes = passes

    def _angles(self, rgb: np.ndarray, face: np.ndarray) -> np.ndarray:
        for _ in range(self.passes):
            patch, centre, side = _patch(rgb, face, 1.05, 129)
            grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY)
            bright = np.searchsorted(np.bincount(grey.ravel()).cumsum(), 0.9 * grey.size)
            gain = np.float32(0.45 / max(5, int(bright)) if bright < 127 else 1 / 255)
            outputs = _session("opentrack").run(None, {"x": (grey * gain - 0.5)[None, None]})
            face = np.tile(centre, 2) + outputs[2][0] * side / 2
        *axis, real = outputs[1][0].tolist()
        sine = float(np.linalg.norm(axis))
        turn = np.multiply(axis, 2 * np.arctan2(sine, real) / max(sine, 1e-9))
        r = cv2.Rodrigues(turn)[0]
        # Yaw within ±90°, as in its training labels; our choice of triple would cost it 0.1°.
        sines, cosines = [r[0, 2], r[1, 2], -r[0, 1]], [np.hypot(*r[0, :2]), r[2, 2], r[0, 0]]
        return np.degrees(np.arctan2(sines, cosines))


class FsaNet(_AfterYunet):
    name = "FSA-Net"

    def _angles(self, rgb: np.ndarray, face: np.ndarray) -> np.ndarray:
        bgr = _patch(rgb, face, 1.6, 64)[0][..., ::-1]
        blob = {"input": ((bgr.transpose(2, 0, 1)[None] - 127.5) / 128).astype(np.float32)}
        return np.mean([_session(f"fsanet-{n}").run(None, blob)[0][0] for n in ("1x1", "var")], 0)


def _patch(
    rgb: np.ndarray, face: np.ndarray, growth: float, size: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """The square around a face, its centre and its side."""
    centre = box_centres(face).clip(0, (rgb.shape[1] - 1, rgb.shape[0] - 1))
    side = max(face[2:] - face[:2]) * growth
    square = cv2.getRectSubPix(rgb, (max(round(side), 2),) * 2, centre.tolist())
    how = cv2.INTER_AREA if side > size else cv2.INTER_LINEAR
    return cv2.resize(square, (size, size), interpolation=how), centre, side
