"""Interrupted runs, and run folders and checkpoints that cannot be trusted."""

import dataclasses
import errno
import io
import os
import shutil
import signal
import zipfile
from pathlib import Path

import hydra
import numpy as np
import pytest
import safetensors.numpy
import torch
import yaml
from numpy.testing import assert_array_equal

from nosepose import InputError
from nosepose.datamodules import sources
from nosepose.modules.model import PROVENANCE_KEY
from nosepose.settings import CONF
from nosepose.training import experiment, jobs
from nosepose.training.checkpoints import load_checkpoint
from nosepose.training.fitting.callbacks import ProgressLines
from nosepose.training.fitting.state_files import read_state
from nosepose.training.restoring import open_model
from nosepose.training.runs.folder import read_config, sole_writer
from nosepose.training.runs.resuming import resumed_stages
from tests.support import TINY, composed, train

OPTIONS = (*TINY, "fit.steps=6", "fit.check_every=2", "fit.keep=best")
MKDIR = {"_target_": "os.mkdir", "path": "made"}
STOP = {"_target_": "lightning.pytorch.callbacks.EarlyStopping"}
LAST = "checkpoints/last.ckpt"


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
        patch.setattr(ProgressLines, "on_train_batch_start", ctrl_c)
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


@pytest.mark.parametrize(
    "options",
    [
        "fit.steps=7 callbacks=early_stopping",
        "trainer.max_epochs=3 trainer.accumulate_grad_batches=2",
    ],
)
def test_the_same_command_goes_on_to_the_same_weights(tmp_path, options):
    options = (*TINY, "fit.check_every=2", *options.split())
    train(tmp_path / "whole", *options)
    options += ("+callbacks.cut={_target_: tests.training.users_code.PowerCut}",)
    with pytest.raises(OSError, match="power cut"):
        train(tmp_path / "cut", *options)
    assert read_state(tmp_path / "cut" / LAST)["global_step"] == 2
    train(tmp_path / "cut", *options)
    assert_same_result(tmp_path / "cut", tmp_path / "whole")
    whole, cut = (read_state(tmp_path / run / LAST) for run in ("whole", "cut"))
    assert cut["epoch"] == whole["epoch"]


def test_a_compressed_checkpoint_is_not_unpacked(run):
    packed = zipfile.ZipFile(run / "packed.ckpt", "w", zipfile.ZIP_DEFLATED)
    with zipfile.ZipFile(run / LAST) as plain, packed:
        for name in plain.namelist():
            packed.writestr(name, plain.read(name))
    with pytest.raises(ValueError, match="not as torch wrote it"):
        read_state(run / "packed.ckpt")


@pytest.mark.parametrize("model", [{"backbone": "vit_gigantic_patch14_224"}, {"name": "svm"}])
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
    metadata = load_checkpoint(whole).metadata | {PROVENANCE_KEY: "[]"}
    safetensors.numpy.save_file({"w": np.ones(1)}, tmp_path / "m.safetensors", metadata)
    with pytest.raises(InputError, match=r"m\.safetensors: damaged"):
        load_checkpoint(tmp_path / "m.safetensors")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("dataset.reader", "os.mkdir", "has dataset.reader=os.mkdir"),
        ("dataset._target_", "os.mkdir", "has dataset._target_=os.mkdir"),
        ("model._target_", "os.mkdir", "has model._target_=os.mkdir"),
        ("model.backbone", MKDIR, "has model.backbone._target_=os.mkdir"),
        ("fit.optimizer", MKDIR, "has fit.optimizer._target_=os.mkdir"),
        ("callbacks", {"mine": MKDIR}, "has callbacks.mine._target_=os.mkdir"),
        ("callbacks", {"stop": STOP | {"monitor": MKDIR}}, "stop.monitor._target_=os.mkdir"),
        ("callbacks", {"stop": STOP | {"monitor": "${oc.env:PATH}"}}, "has an interpolation"),
        ("trainer.precision", MKDIR, "has trainer.precision._target_=os.mkdir"),
        ("trainer.default_root_dir", "..", "has trainer.default_root_dir"),
        ("trust", True, "trust=True: Extra inputs"),
        ("stages", {"../../out": {}, "train": {}}, "no name for a stage"),
        ("stages", {"train": {"model": MKDIR}}, "has model._target_=os.mkdir"),
        ("stages", None, "not the config of a training"),
        ("init", "${oc.env:PATH}", r"relative path \$\{oc.env:PATH\},"),
    ],
)
def test_a_stored_config_is_not_obeyed_blindly(run, monkeypatch, key, value, message):
    monkeypatch.chdir(run.parent)
    edit_config(run, key, value)
    with pytest.raises(InputError, match=message):
        experiment.resume(run)
    assert list(run.parent.iterdir()) == [run]


def test_a_stored_config_starts_no_download_and_no_upload(run, tmp_path, monkeypatch):
    monkeypatch.setattr("nosepose.datasets.io.downloads.ensure", lambda *_: pytest.fail("download"))
    monkeypatch.setattr("wandb.init", lambda **_: pytest.fail("upload"))
    edit_config(run, "dataset.download", True)
    edit_config(run, "logger", {"mine": MKDIR, "faces": True, "init": {"entity": "another"}})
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
    with pytest.raises(InputError, match="plots, a link out of it"):
        experiment.resume(run)


def test_two_jobs_do_not_train_in_one_folder(run):
    with sole_writer(run), pytest.raises(InputError, match="another process"):
        experiment.resume(run)


def test_only_machine_options_may_be_typed_beside_resume():
    def typed(*options):
        with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            overrides = ["resume=run", *options]
            return jobs.machine_options(hydra.compose("train", overrides), overrides)

    assert typed("trainer.devices=2", "threads=3") == {"trainer": {"devices": 2}, "threads": 3}
    assert typed("logger=wandb", "logger.init.mode=offline")["logger"]["init"]["mode"] == "offline"
    with pytest.raises(InputError, match=r"fit\.lr: resume= continues"):
        typed("fit.lr=1")


def test_stages_and_folds_read_once_and_are_built_once(tmp_path, monkeypatch):
    reads, built = [], []
    read, build = sources.read_records, experiment.Stage.__init__
    monkeypatch.setattr(sources, "read_records", lambda dataset: reads.append(1) or read(dataset))
    monkeypatch.setattr(experiment.Stage, "__init__", lambda *a: built.append(1) or build(*a))
    train(tmp_path, *TINY, "fit.steps=1", "+stages.second={}", "folds=2")
    assert (len(reads), len(built)) == (1, 3)


def test_resuming_from_another_directory_names_the_relative_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = composed("train", "dataset=csv", "dataset.table=t.csv")
    with pytest.raises(InputError, match=r"relative path t\.csv.*resume from the directory"):
        resumed_stages(tmp_path, config, {})
    Path("t.csv").touch()
    [stage] = resumed_stages(tmp_path, config, {}).values()
    assert stage.dataset.arguments["table"] == "t.csv"
