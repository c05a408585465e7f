"""Interrupted runs, and run folders and checkpoints that cannot be trusted."""

import dataclasses
import errno
import io
import os
import shutil
import signal
import weakref
import zipfile
from collections import OrderedDict

import hydra
import numpy as np
import pytest
import safetensors.numpy
import torch
import yaml
from numpy.testing import assert_array_equal

from nosepose import InputError
from nosepose.training import config, experiment, fitting, jobs, sources
from nosepose.training.checkpoints import EXPOSURE_KEY, load_checkpoint
from nosepose.training.restoring import open_model
from nosepose.training.run_folder import read_config, sole_writer
from nosepose.training.state_files import read_state
from tests.support import train

TINY = ("dataset.count=40", "fit.batch_size=4", "crop.size=24", "fit.optimizer=adamw")
OPTIONS = (*TINY, "fit.steps=6", "fit.check_every=2", "fit.keep=best")
LAST = "checkpoints/last.ckpt"


@pytest.fixture(scope="module", autouse=True)
def no_plots():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())
        yield


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    train(folder, *OPTIONS)
    return folder


@pytest.fixture(scope="module")
def interrupted(tmp_path_factory):
    folder, handler = tmp_path_factory.mktemp("cut"), signal.getsignal(signal.SIGINT)

    def ctrl_c(_, trainer, *__):
        if trainer.global_step == 3:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting.EpochLine, "on_train_batch_start", ctrl_c)
        train(folder, *OPTIONS)
    assert signal.getsignal(signal.SIGINT) == handler
    return folder


@pytest.fixture
def run(interrupted, tmp_path):
    return shutil.copytree(interrupted, tmp_path / "run")


def assert_same_result(run, whole):
    assert (run / "metrics.json").read_text() == (whole / "metrics.json").read_text()
    for saved in ("", LAST):
        arrays = load_checkpoint(run / saved).arrays
        for name, array in load_checkpoint(whole / saved).arrays.items():
            assert_array_equal(arrays[name], array)


def edit_state(run, change):
    state = read_state(run / LAST)
    change(state)
    torch.save(state, run / LAST)


def edit_config(run, key, value):
    stored = section = read_config(run)
    *parents, name = key.split(".")
    for parent in parents:
        section = section[parent]
    section[name] = value
    (run / "config.yaml").write_text(yaml.safe_dump(stored))


def test_a_moved_run_survives_ctrl_c_and_a_full_disk(run, whole, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = {path: path.read_bytes() for path in (run / "checkpoints").iterdir()}
    (run / "checkpoints/.left_by_a_kill.ckpt").write_bytes(b"PK")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full)
        experiment.resume(run)
    assert {path: path.read_bytes() for path in (run / "checkpoints").iterdir()} == before
    experiment.resume(run, {"fit": {"workers": 1}})
    assert_same_result(run, whole)


def test_a_moved_run_remembers_its_best_score(run):
    def unbeatable(state):
        (best,) = (saver for saver in state["callbacks"].values() if saver["monitor"])
        best["kth_value"].zero_()

    edit_state(run, unbeatable)
    experiment.resume(run)
    assert read_state(run / "checkpoints/best.ckpt")["global_step"] == 2


def test_a_checkpoint_cannot_have_other_files_deleted(run, tmp_path):
    (tmp_path / "precious").write_text("kept")

    def aim(state):
        for saver in state["callbacks"].values():
            saver["best_model_path"] = str(run / "checkpoints/../../precious")

    edit_state(run, aim)
    experiment.resume(run)
    assert (tmp_path / "precious").read_text() == "kept"


def test_a_state_with_a_flipped_bit_or_a_missing_part_is_named(run):
    content = bytearray((run / LAST).read_bytes())
    edit_state(run, lambda state: state.pop("optimizer_states"))
    with pytest.raises(InputError, match=r"last\.ckpt: damaged.*move it away"):
        experiment.resume(run)
    largest = max(zipfile.ZipFile(io.BytesIO(content)).infolist(), key=lambda m: m.file_size)
    content[largest.header_offset + largest.file_size // 2] ^= 1
    (run / LAST).write_bytes(content)
    with pytest.raises(InputError, match=r"last\.ckpt: damaged"):
        experiment.resume(run)


class Call:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def nested(depth):
    return [nested(depth - 1)] * 10 if depth else 0


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (Call(bytearray, 10**8), "holds a .*bytearray"),
        (Call(torch.Tensor, 10**8), "holds a torch.Tensor"),
        (torch.zeros(1).expand(10**8), "larger than the file"),
        (Call(OrderedDict, [(1, 2)]), "takes 0 positional"),
        ([torch.zeros(1000)] * 1000, "repeats its contents"),
        (nested(12), "repeats its contents"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_small_checkpoint_cannot_ask_for_much_memory(tmp_path, value, reason):
    torch.save({"state_dict": {}, "more": value}, tmp_path / "small.ckpt")
    with pytest.raises((TypeError, ValueError), match=reason):
        read_state(tmp_path / "small.ckpt")
    with pytest.raises(InputError, match=r"small\.ckpt: damaged"):
        load_checkpoint(tmp_path / "small.ckpt")


def test_a_compressed_checkpoint_is_not_unpacked(run):
    packed = zipfile.ZipFile(run / "packed.ckpt", "w", zipfile.ZIP_DEFLATED)
    with zipfile.ZipFile(run / LAST) as plain, packed:
        for name in plain.namelist():
            packed.writestr(name, plain.read(name))
    with pytest.raises(ValueError, match="more than its size"):
        read_state(run / "packed.ckpt")


@pytest.mark.parametrize(
    "model", [{"backbone": "vit_gigantic_patch14_224"}, {"name": "svm"}, {"dropout": "x"}]
)
def test_a_model_file_cannot_describe_what_it_does_not_hold(whole, tmp_path, monkeypatch, model):
    real, made = load_checkpoint(whole), []
    description = dataclasses.replace(real.description, model=real.description.model | model)
    dataclasses.replace(real, description=description).save(tmp_path / "m.safetensors")
    monkeypatch.setattr(torch.nn.init, "kaiming_uniform_", lambda w, **_: made.append(w.numel()))
    with pytest.raises(InputError, match=r"m\.safetensors: .*do not fit"):
        open_model(tmp_path / "m.safetensors")
    assert sum(made) < 60_000_000  # the transformer has 1.8 billion
    with pytest.raises(InputError, match=r"m\.safetensors: .*do not fit"):
        train(tmp_path / "run", *OPTIONS, f"init={tmp_path / 'm.safetensors'}")


def test_a_model_file_with_damaged_splits_is_named(whole, tmp_path):
    metadata = load_checkpoint(whole).metadata | {EXPOSURE_KEY: "[]"}
    safetensors.numpy.save_file({"w": np.ones(1)}, tmp_path / "m.safetensors", metadata)
    with pytest.raises(InputError, match=r"m\.safetensors: damaged"):
        load_checkpoint(tmp_path / "m.safetensors")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("dataset.reader", "os.mkdir", "has reader=os.mkdir"),
        ("model._target_", "os.mkdir", "_target_.*not permitted"),
        ("trainer.profiler", {"_target_": "os.mkdir"}, "has trainer.profiler"),
        ("trainer.devices", "5000", "devices=5000, over 16"),
        ("stages", {"../../out": {}, "train": {}}, "no name for a stage"),
        ("stages", {"train": {"threads": 10**6}}, "threads=1000000, over"),
        ("stages", None, "not the config of a training"),
        ("fit.batch_size", 10**9, "batch_size=1000000000, over"),
        ("dataset.count", 10**12, "count=1000000000000, over"),
        ("init", "${oc.env:PATH}", r"relative path \$\{oc.env:PATH\},"),
    ],
)
def test_a_stored_config_is_not_obeyed_blindly(run, key, value, message):
    edit_config(run, key, value)
    with pytest.raises(InputError, match=message):
        experiment.resume(run)
    assert list(run.parent.iterdir()) == [run]


def test_a_stored_config_starts_no_download_and_no_upload(run, tmp_path, monkeypatch):
    monkeypatch.setattr("nosepose.datasets.io.downloads.ensure", lambda *_: pytest.fail("download"))
    monkeypatch.setattr("wandb.init", lambda **_: pytest.fail("upload"))
    edit_config(run, "dataset.download", True)
    edit_config(run, "logger", {"name": "wandb", "faces": True, "init": {"entity": "another"}})
    assert experiment.resume(run)["test/faces"] == 6


@pytest.mark.parametrize(
    "text", ["a: &a [1]\nb: [*a, *a]", "[" * 2000, "- 1", "", "a: !!python/name:os.system", "\xe9"]
)
def test_a_damaged_config_is_named(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text, encoding="latin-1")
    with pytest.raises(InputError, match=r"config\.yaml: damaged"):
        experiment.resume(tmp_path)


def test_a_link_leads_no_write_out_of_the_run(run, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (run / "plots").symlink_to(tmp_path / "elsewhere", target_is_directory=True)
    with pytest.raises(InputError, match="plots is a link out of it"):
        experiment.resume(run)


def test_two_jobs_do_not_train_in_one_folder(run):
    with sole_writer(run), pytest.raises(InputError, match="another process"):
        experiment.resume(run)


def test_only_machine_options_may_be_typed_beside_resume():
    def typed(*options):
        with hydra.initialize_config_dir(str(config.CONF), version_base="1.3"):
            overrides = ["resume=run", *options]
            return jobs.machine_options(hydra.compose("train", overrides), overrides)

    assert typed("trainer.devices=2", "threads=3") == {"trainer": {"devices": 2}, "threads": 3}
    assert typed("logger=wandb", "logger.init.mode=offline")["logger"]["init"]["mode"] == "offline"
    with pytest.raises(InputError, match=r"fit\.lr: resume= continues"):
        typed("fit.lr=1")


def test_stages_and_folds_read_once_and_are_held_one_at_a_time(tmp_path, monkeypatch):
    reads, alive, held = [], weakref.WeakSet(), []
    read, build = sources.read_records, experiment.Stage.__init__

    def built(stage, *arguments):
        build(stage, *arguments)
        alive.add(stage.method.data)
        held.append(len(alive))

    monkeypatch.setattr(sources, "read_records", lambda dataset: reads.append(1) or read(dataset))
    monkeypatch.setattr(experiment.Stage, "__init__", built)
    train(tmp_path, *TINY, "fit.steps=1", "+stages.second={}", "folds=2")
    assert len(reads) == 1 and set(held) == {1}
