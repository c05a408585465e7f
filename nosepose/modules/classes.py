"""Which classes a pose classifier has."""

from nosepose.errors import InputError

TARGET_AXES = {"yaw": ("yaw",), "pitch": ("pitch",), "both": ("yaw", "pitch"), "rotation": ()}
USUAL_CLASSES = {
    "yaw": [float(angle) for angle in range(-90, 91, 15)],
    "pitch": [float(angle) for angle in range(-60, 61, 15)],
}


def classes_for(target: str, offered: dict[str, list[float]]) -> dict[str, list[float]]:
    """Empty for a continuous rotation."""
    if missing := [axis for axis in TARGET_AXES[target] if axis not in offered]:
        raise InputError(f"no classes to predict; add +dataset.classes.{missing[0]}=[…]")
    return {axis: sorted(offered[axis]) for axis in TARGET_AXES[target]}
