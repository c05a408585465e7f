"""Redraw the manual's pictures: python docs/images/draw.py"""

from pathlib import Path

import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure
from PIL import Image

from nosepose import NosePose
from nosepose.datasets.rendering.renderer import render
from nosepose.geometry.boxes import nose_boxes
from nosepose.geometry.rotations import AXES, angles_to_rotations
from nosepose.media.drawing import draw
from nosepose.media.photos import read_photo

HERE = Path(__file__).parent


def portrait() -> None:
    rgb = read_photo(Path(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    poses = NosePose()(rgb)
    Image.fromarray(draw(rgb, poses.boxes, poses.rotations)).save(HERE / "portrait.jpg", quality=85)


def conventions() -> None:
    figure = Figure((10.5, 2.1), layout="constrained")
    cases = [(axis, angle) for axis in range(3) for angle in (35, -35)]
    for axes, (axis, angle) in zip(figure.subplots(1, 6), cases, strict=True):
        angles = angle * np.eye(3)[axis]
        head = render(angles, 3, (280, 280), (140, 140), 130, (245, 245, 245))
        axes.imshow(draw(head, nose_boxes([(140, 140)], [130]), angles_to_rotations([angles])))
        axes.set_title(f"{AXES[axis]} {angle:+}°".replace("-", "−"))
        axes.set_axis_off()
    figure.savefig(HERE / "conventions.jpg", dpi=100)


if __name__ == "__main__":
    portrait()
    conventions()
