"""Running the product from tests.

The tool's tests also run without the extras, so the kit is imported only where it is called.
"""

import csv
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from matplotlib import cbook

ROOT = Path(__file__).parents[1]
PORTRAIT = Path(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
TINY = ("dataset.count=40", "fit.batch_size=4", "crop.size=24", "fit.optimizer=adamw")
BRIEF = ("dataset.count=120", "fit.steps=6", "fit.batch_size=8")


def real(name):
    root = Path(os.environ.get("NOSEPOSE_DATA", "data")) / name
    if not root.is_dir():
        pytest.skip(f"$NOSEPOSE_DATA has no {name}")
    return root


def composed(name, *overrides):
    import hydra

    from nosepose.settings import CONF
    from nosepose.training import config

    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        settings = hydra.compose(name, list(overrides))
        return config.expand(settings, overrides) if name == "train" else config.resolved(settings)


def stages(*overrides):
    from nosepose.training.settings import stage_settings

    return list(stage_settings(composed("train", *overrides)).values())


def train(folder, *overrides):
    from nosepose.training import experiment

    typed = [override.lstrip("+").partition("=")[0] for override in overrides]
    return experiment.train(composed("train", *overrides), folder, typed)


def evaluate(folder, *overrides):
    from nosepose.training.tasks import assessment

    return assessment.evaluate(composed("eval", *overrides), folder)


def python(*arguments, cwd=None):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def nosepose(*arguments, cwd=None):
    return python("-c", "from nosepose.cli.main import main; main()", *arguments, cwd=cwd)


@contextmanager
def memory_cap(spare):
    """Let this process take only `spare` more bytes."""
    if sys.platform != "linux":
        pytest.skip("needs Linux's limit on address space")
    import resource

    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + spare, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


@contextmanager
def file_size_limit(size):
    """As on a full disk, but for each file by itself."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def write_table(folder, count, columns=("yaw", "pitch", "roll"), seed=7, suffix=".png"):
    """A label table of rendered heads, two photos a person."""
    from PIL import Image

    from nosepose.datasets import synthetic

    folder.mkdir(parents=True, exist_ok=True)
    lines = [",".join(["image", "x1", "y1", "x2", "y2", *columns, "group"])]
    for index, record in enumerate(synthetic.read(count, seed)):
        Image.fromarray(record.picture.pixels()).save(folder / f"{index}{suffix}")
        angles = dict(zip(("yaw", "pitch", "roll"), record.angles, strict=True))
        cells = [f"{index}{suffix}", *record.box, *map(angles.get, columns), f"p{index // 2}"]
        lines.append(",".join(map(str, cells)))
    (folder / "noses.csv").write_text("\n".join(lines))
    return folder / "noses.csv"
