"""Several devices, here two CPU processes, and batch workers."""

import json
import multiprocessing
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal

from nosepose.datasets.io import cache
from nosepose.training import config, experiment, fitting, mapped
from nosepose.training.checkpoints import load_checkpoint
from nosepose.training.feeding import Feed
from tests.support import composed, rows, train

# Muon rounds its steps to bfloat16, which would hide a small error among its own.
EXACT = ("trainer=cpu", "trainer.precision=32-true", "fit.optimizer=sgd", "fit.lr=0.003")
SMALL = ("dataset.count=40", "fit.steps=3", "fit.batch_size=5", "fit.check_every=2")
DETECTOR = ("model.patch=96", "dataset.val=2", "dataset.test=2")
MODELS = {
    "pose": ("model.target=rotation", "fit.keep=best"),
    "detector": ("model=detector", *DETECTOR),
    "faster_rcnn": (
        *("model=faster_rcnn", "model.pretrained=false", "model.backbone=resnet10t"),
        *(*DETECTOR, "dataset.val=0"),
    ),
}


def assert_same_training(one, other):
    first, second = load_checkpoint(one).arrays, load_checkpoint(other).arrays
    for name, array in first.items():
        assert second[name] == pytest.approx(array, rel=1e-3, abs=1e-4), name
    metrics = [json.loads((run / "metrics.json").read_text()) for run in (one, other)]
    assert metrics[1] == pytest.approx(metrics[0], abs=0.02)


@pytest.mark.parametrize("model", MODELS)
def test_two_processes_train_the_model_that_one_does(tmp_path, monkeypatch, model):
    options = (*EXACT, *SMALL, *MODELS[model])
    train(tmp_path / "one", *options)
    shares, addresses = set(), set()

    def note(layer, inputs):
        if layer.training:
            shares.add(len(inputs[0]))

    def watch(_, trainer, module):
        for layer in (m for m in module.modules() if hasattr(m, "running_mean")):
            layer.register_forward_pre_hook(note)
        for process in (psutil.Process(), *psutil.Process().children()):
            addresses.update(link.laddr.ip for link in process.net_connections())

    monkeypatch.setattr(fitting.EpochLine, "on_train_start", watch)
    train(tmp_path / "two", *options, "trainer.devices=2")
    batch = batches_of(*MODELS[model])[0]
    assert shares == {len(array) // 2 for array in batch.values()}
    assert addresses and addresses <= {"127.0.0.1", "::1"}
    assert_same_training(tmp_path / "one", tmp_path / "two")
    one, two = (rows(tmp_path / run / "logs/version_0/metrics.csv") for run in ("one", "two"))
    for expected, row in zip(one, two, strict=True):
        assert {k: float(v) for k, v in row.items() if v} == pytest.approx(
            {k: float(v) for k, v in expected.items() if v}, rel=1e-3
        )
    one, two = ([p.name for p in sorted((tmp_path / run).rglob("*"))] for run in ("one", "two"))
    assert one == two


def test_a_killed_command_leaves_no_process_and_resumes_on_fewer_devices(tmp_path):
    options = (*EXACT, *SMALL, "fit.steps=16", "fit.lr=0.0003")
    command = [sys.executable, "-c", "from nosepose.cli.main import main; main()", "train"]
    run = tmp_path / "cut"
    with subprocess.Popen([*command, *options, "trainer.devices=2", f"hydra.run.dir={run}"]) as job:
        while job.poll() is None and not (run / "checkpoints/last.ckpt").exists():
            time.sleep(0.01)
        (helper,) = psutil.Process(job.pid).children()
        meeting = Path(helper.cmdline()[-2])
        job.terminate()
    assert job.returncode == -signal.SIGTERM
    deadline = time.monotonic() + 60
    while helper.is_running() and helper.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert not meeting.exists() and not (run / "metrics.json").exists()
    experiment.resume(run, {"trainer": {"devices": 1}})
    train(tmp_path / "whole", *options)
    assert_same_training(tmp_path / "whole", run)


def batches_of(*options):
    settings = config.stage_settings(composed("train", *SMALL, *options))["train"]
    return experiment.Stage(settings, Path(), None).method.data.train_batches


@pytest.mark.parametrize("model", ["pose", "detector"])
def test_another_process_is_sent_no_pixels(model):
    batches = batches_of(*MODELS[model])
    sent = mapped.dumps(batches)
    assert len(sent) < len(pickle.dumps(batches)) / 5
    for name, array in pickle.loads(sent)[3].items():
        assert_array_equal(array, batches[3][name])


def test_any_view_of_the_cache_survives_the_journey():
    whole = cache.cached("journey", lambda: np.arange(240, dtype=np.uint8).reshape(5, 6, 8))
    views = [whole, whole[2, ::-1], whole.T[1:], whole.ravel()[8:40].view(float), whole[:0]]
    for view in [*views, whole + 1]:
        assert_array_equal(pickle.loads(mapped.dumps(view)), view)


def test_a_spawned_worker_makes_the_same_batches_from_the_mapped_cache(monkeypatch):
    monkeypatch.setattr(
        multiprocessing.context._default_context,
        "_actual_context",
        multiprocessing.get_context("spawn"),
    )
    batches, sent, dumps = batches_of(), [], mapped.dumps
    monkeypatch.setattr(mapped, "dumps", lambda value: sent.append(value) or dumps(value))
    feed = Feed(batches, steps=9, workers=1)
    for step in range(4, 7):
        assert_array_equal(feed.take(step)["crops"], batches[step]["crops"])
    (worker,) = multiprocessing.active_children()
    feed.close()
    assert sent == [batches] and not worker.is_alive()
