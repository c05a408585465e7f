"""What each version wrote still opens whole, and gives the answers that it gave then."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from nosepose import NosePose
from nosepose.cli.main import app
from nosepose.datasets import points, table
from nosepose.training import experiment
from nosepose.training.runs.folder import read_config
from tests.stored.answers import LABELS, answers_of, contents_of
from tests.support import ROOT, evaluate, rows

ARCHIVES = sorted((ROOT / "tests/stored").glob("*.tar.xz"))
assert ARCHIVES, "run python -m tests.stored.make"
ROUNDED_BOX = 0.5
"""Degrees by which a pose may move when its box is rounded for a table."""


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name)
def unpacked(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(autouse=True)
def inside(unpacked, monkeypatch):
    monkeypatch.chdir(unpacked)


def load(path):
    return json.loads(Path(path).read_text())


def assert_holds(now, then, place):
    """A later version may add keys, but may lose or change none."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, f"{place}: {key}")
    else:
        assert now == then, place


def assert_same_metrics(now, then):
    assert then and {key: now[key] for key in then} == pytest.approx(then, abs=0.01)


def test_models_describe_themselves_and_answer_as_before():
    models = load("models.json")
    kinds = {model["contents"]["model"]["name"] for model in models.values()}
    assert kinds >= {"cnn", "svm", "detector", "faster_rcnn"}
    for name, model in models.items():
        assert_holds(contents_of(name), model["contents"], name)
        tolerance = 0.5 if "int8" in name else 0.01
        assert_allclose(answers_of(name), model["answers"], atol=tolerance, err_msg=name)


def test_a_runs_model_repeats_its_metrics_and_predictions(tmp_path):
    metrics = evaluate(tmp_path, "dataset=csv", f"dataset.table={LABELS}", "checkpoint=classifier")
    assert_same_metrics(metrics, load("classifier/metrics.json"))
    pairs = zip(rows(tmp_path / "predictions.csv"), rows("classifier/predictions.csv"), strict=True)
    for now, then in pairs:
        assert_holds(now, then, "predictions.csv")


def test_a_run_resumes_from_its_config_and_last_checkpoint(tmp_path):
    unfinished = shutil.ignore_patterns("model.safetensors", "metrics.json", "predictions.csv")
    run = shutil.copytree("classifier", tmp_path / "run", ignore=unfinished)
    metrics = experiment.train(read_config(run), run)
    assert_same_metrics(metrics, load("classifier/metrics.json"))


def test_a_label_table_holds_its_models_poses():
    records, model = table.read("labelled.csv"), NosePose(pose="rotation.onnx")
    assert len(records) == len(rows("labelled.csv")) > 10
    for record in records:
        assert record.model_labelled
        poses = model(record.picture.pixels(), boxes=[record.box])
        assert_allclose(poses.angles[0], record.angles, atol=ROUNDED_BOX)


@pytest.mark.parametrize(("name", "read"), [("results.csv", rows), ("results.json", load)])
def test_a_result_table_keeps_its_columns_and_meaning(tmp_path, name, read):
    stored, model = read(name), NosePose(pose="rotation.onnx")
    noses = [row for row in stored if row["x1"]]
    assert noses
    for row in noses:
        poses = model(row["source"], boxes=[[float(row[c]) for c in ("x1", "y1", "x2", "y2")]])
        figures = [float(row[column]) for column in ("yaw", "pitch", "roll", "uncertainty")]
        assert_allclose([*poses.angles[0], *poses.uncertainty], figures, atol=ROUNDED_BOX)
    again = shutil.copy(name, tmp_path)  # `predict` replaces only what it knows as its own
    app(["predict", stored[0]["source"], "--out", again], standalone_mode=False)
    assert list(read(again)[0])[: len(stored[0])] == list(stored[0])


def test_a_mean_shape_opens_whole():
    stored = [[float(row[axis]) for axis in "xyz"] for row in rows("mean_shape.csv")]
    assert_allclose(points.read_points("mean_shape.csv"), stored)
