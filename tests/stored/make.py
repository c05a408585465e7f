"""Store an example of each file that this version writes: `python -m tests.stored.make`.

Run it before a release. The archive of a released version is never made again: every later
version must open it, which tests/test_stored_files.py checks.
"""

import contextlib
import json
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from nosepose.cli.main import app
from nosepose.datasets.points import save_points
from nosepose.training.export import export
from tests.stored.answers import LABELS, answers_of, contents_of
from tests.support import train, write_table

COMMON = ("dataset=csv", f"dataset.table={LABELS}", "trainer=cpu", "trainer.precision=32-true")
NETWORK = ("fit.steps=20", "fit.batch_size=8", "fit.lr=0.0001")
SVM = ("model.costs=[8]", "model.gammas=[1]", "model.search_folds=2", "augment.folds=1")
DETECTOR = ("fit.batch_size=2", "model.patch=96", "dataset.val=0", "dataset.test=2")
RUNS = {
    "classifier": (*NETWORK, "model.target=both"),
    "rotation": (
        *NETWORK,
        *("model.target=rotation", "model.backbone=compact", "dataset.val=20", "dataset.test=2"),
    ),
    "svm": ("model=svm", "model.descriptors=[lgip37]", "model.grids=[2]", *SVM),
    "gradient": ("model=gradient", "crop.size=24", "dataset.test=20", *SVM),
    "detector": ("model=detector", "fit.steps=20", *DETECTOR),
    "faster_rcnn": (
        *("model=faster_rcnn", "model.backbone=mobilenetv3_small_050", "model.pretrained=false"),
        *("fit.steps=10", "fit.lr=0.0002", *DETECTOR),
    ),
}
WHOLE_RUN = ("config.yaml", "data.digest", "metrics.json", "predictions.csv", "checkpoints/*")
PERIOD = 17


@torch.no_grad()
def make_repetitive(optimizer, *_):
    """Let each tensor repeat its first values, so that megabytes compress to kilobytes."""
    for weights in (weights for group in optimizer.param_groups for weights in group["params"]):
        for tensor in weights, *filter(torch.is_tensor, optimizer.state.get(weights, {}).values()):
            positions = torch.arange(tensor.numel()).reshape(tensor.shape)
            tensor.copy_(tensor.flatten()[positions % PERIOD])
        if weights.ndim > 1:  # a repeated offset would add up, and silence whole layers
            weights -= weights.mean()


def write_examples():
    """Fill the working folder, and return the files to keep."""
    write_table(LABELS.parent, 28, suffix=".jpg")
    with register_optimizer_step_post_hook(make_repetitive):
        for name, options in RUNS.items():
            train(Path(name), *COMMON, *options)
    for name in "classifier", "rotation", "detector", "faster_rcnn":
        export(name, Path(f"{name}.onnx"))
    export("rotation", Path("rotation_int8.onnx"), int8=LABELS)
    photos = [f"{LABELS.parent}/{index}.jpg" for index in range(3)]
    for command in (
        ["predict", *photos, "--out", "results.csv"],
        ["predict", *photos, "--out", "results.json"],
        ["label", str(LABELS.parent), "--out", "labelled.csv"],
    ):
        app([*command, "--pose", "rotation.onnx"], standalone_mode=False)
    save_points(Path("mean_shape.csv"), -np.random.default_rng(0).normal(size=(68, 3)))

    here = Path()
    models = [*here.glob("*.onnx"), *here.glob("*/*/*.safetensors")]
    models.append(Path("classifier/checkpoints/last.ckpt"))
    stored = {m.as_posix(): {"contents": contents_of(m), "answers": answers_of(m)} for m in models}
    blind = [name for name, model in stored.items() if np.ptp(model["answers"], 0).max() < 0.1]
    assert not blind, f"{blind} ignore their input, so their answers would prove little"
    Path("models.json").write_text(json.dumps(stored))
    patterns = ["*.*", f"{LABELS.parent}/*", *(f"classifier/{name}" for name in WHOLE_RUN)]
    return sorted({*models, *(path for pattern in patterns for path in here.glob(pattern))})


def main():
    archive = Path(__file__).resolve().with_name(f"{version('nosepose')}.tar.xz")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        files = write_examples()
        with tarfile.open(archive, "w:xz", preset=9) as tar:
            for path in files:
                tar.add(
                    path,
                    filter=lambda entry: entry.replace(mtime=0, uname="", gname="", deep=False),
                )
    print(f"Wrote {len(files)} files to {archive}: {archive.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
