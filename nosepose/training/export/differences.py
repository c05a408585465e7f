"""How far an exported network's outputs are from PyTorch's."""

import numpy as np

from nosepose.inference.runtime import Network


def differences(reference: Network, other: Network, samples: list[np.ndarray]) -> np.ndarray:
    """For each sample, the largest gap between the two networks' outputs."""
    return np.array([_largest_gap(reference(sample), other(sample)) for sample in samples])


def _largest_gap(expected: dict[str, np.ndarray], actual: dict[str, np.ndarray]) -> float:
    if "scores" in expected:  # near ties may swap places, and faint boxes do not matter
        expected, actual = _nearest_detections(expected, actual)
    if any(values.shape != actual[name].shape for name, values in expected.items()):
        return np.inf
    gaps = [np.abs(actual[name] - v) / np.maximum(np.abs(v), 1) for name, v in expected.items()]
    return float(np.max([gap.max(initial=0) for gap in gaps]))


def _nearest_detections(
    expected: dict[str, np.ndarray], actual: dict[str, np.ndarray]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The strongest expected detections, each beside the actual one that is nearest."""
    order = np.argsort(-expected["scores"])[:3]
    strongest = {name: values[order] for name, values in expected.items()}
    if not len(actual["boxes"]):
        return strongest, actual
    nearest = np.abs(strongest["boxes"][:, None] - actual["boxes"]).sum(2).argmin(1)
    return strongest, {name: values[nearest] for name, values in actual.items()}
