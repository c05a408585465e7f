"""A user's own classes, and Lightning's own options, on train.py's command line."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from nosepose import InputError, NosePose
from nosepose.datasets import synthetic
from nosepose.training import experiment
from nosepose.training.export import export
from tests.clips import invoke
from tests.support import TINY, rows, train
from tests.training import users_code

OWN = users_code.__name__
SPY = f"{{_target_: {OWN}.Spy}}"


@pytest.fixture
def seen():
    users_code.Spy.seen.clear()
    return users_code.Spy.seen


def curve(run, name):
    return [float(row[name]) for row in rows(run / "logs/version_0/metrics.csv") if row[name]]


def state(run):
    return torch.load(run / "checkpoints/last.ckpt")


def test_a_network_from_the_working_directory_trains_evaluates_and_exports(command):
    shutil.copy(users_code.__file__, "my_noses.py")
    own = "model.backbone={_target_: my_noses.Backbone, width: 3}"
    command(*TINY, "fit.steps=2", own, "hydra.run.dir=run")
    scoring = ("dataset=synthetic", TINY[0], "checkpoint=run", "hydra.run.dir=again")
    with pytest.raises(SystemExit, match=r"would run my_noses\.Backbone; if you trust"):
        command(*scoring, job="evaluate")
    command(*scoring, "trust=true", job="evaluate")
    assert Path("again/metrics.json").read_text() == Path("run/metrics.json").read_text()
    with pytest.raises(InputError, match="--trust"):
        invoke("export", "run")
    invoke("export", "run", "--trust")
    (face,) = synthetic.read(1)
    assert (
        abs(NosePose(pose="model.onnx")(face.picture.pixels(), boxes=[face.box]).angles[0, 0]) <= 90
    )
    assert len(state(Path("run"))["state_dict"]["network.backbone.0.bias"]) == 3


def test_a_loss_optimiser_scheduler_and_callback_are_each_one_target_away(tmp_path, seen):
    options = (
        f"model.loss={{_target_: {OWN}.Loss}}",
        "fit.optimizer={_target_: torch.optim.RMSprop, alpha: 0.5}",
        "fit.scheduler={_target_: torch.optim.lr_scheduler.ExponentialLR, gamma: 0.5}",
        f"+callbacks.mine={SPY}",
    )
    train(tmp_path, *TINY, *options, "fit.steps=3", "fit.lr=0.008", "+trainer.log_every_n_steps=1")
    optimizer, _ = seen[0]
    assert type(optimizer) is torch.optim.RMSprop and optimizer.defaults["alpha"] == 0.5
    assert curve(tmp_path, "train/lr") == pytest.approx([0.008, 0.004, 0.002])
    assert min(curve(tmp_path, "train/loss")) > 1000
    assert export(tmp_path, tmp_path / "model.onnx") < 1e-4  # which needs none of them
    with pytest.raises(InputError, match=rf"has model\.loss\._target_={OWN}\.Loss"):
        experiment.resume(tmp_path)
    assert experiment.resume(tmp_path, trust=True)["test/faces"] == 6


def test_a_reader_needs_no_datamodule_of_its_own(tmp_path):
    own = (f"dataset.reader={OWN}.read_faces", "~dataset._target_")
    assert train(tmp_path, *TINY, "fit.steps=1", *own)["test/faces"] == 3


def test_a_subclass_is_trained_and_opened_as_itself(tmp_path):
    train(tmp_path, *TINY, "fit.steps=1", f"model._target_={OWN}.Subclass", "model.target=pitch")
    assert curve(tmp_path, "train/loss")[0] > 500
    with pytest.raises(InputError, match="Subclass; if you trust"):
        export(tmp_path, tmp_path / "model.onnx")
    assert export(tmp_path, tmp_path / "model.onnx", trust=True) < 1e-4


@pytest.mark.parametrize(
    ("options", "steps", "batches", "distinct"),
    [
        ("+trainer.max_epochs=3", 6, 6, 6),
        ("trainer.max_steps=5 fit.optimizer=adam", 5, 5, 5),
        ("fit.steps=3 trainer.accumulate_grad_batches=2", 3, 6, 6),
        ("debug=overfit fit.steps=7", 7, 7, 2),
    ],
)
def test_the_trainers_options_hold(tmp_path, seen, options, steps, batches, distinct):
    train(tmp_path, *TINY, "fit.check_every=2", *options.split(), f"+trainer.callbacks=[{SPY}]")
    assert state(tmp_path)["global_step"] == steps
    assert (len(seen), len({total for _, total in seen})) == (batches, distinct)
    assert state(tmp_path)["lr_schedulers"][0]["_last_lr"] == [0, 0]


@pytest.mark.parametrize("preset", ["default", "fdr", "profiler"])
def test_the_debug_presets_run_to_a_report(tmp_path, preset):
    assert train(tmp_path, *TINY, "fit.steps=2", f"debug={preset}")["test/faces"] == 6
    assert bool([*tmp_path.rglob("*profile.txt")]) == (preset == "profiler")


def test_early_stopping_stops_and_the_last_step_is_validated(tmp_path):
    options = (*TINY, "fit.steps=5", "fit.check_every=2")
    stop = ("callbacks=early_stopping", "callbacks.early_stopping.patience=1")
    train(tmp_path / "short", *options, *stop, "callbacks.early_stopping.min_delta=99")
    assert state(tmp_path / "short")["global_step"] == 4
    train(tmp_path / "whole", *options, "callbacks=[lr_monitor,model_summary]")
    assert len(curve(tmp_path / "whole", "val/mae")) == 3


def test_tensorboard_and_a_typed_logger_get_the_curves(tmp_path):
    mine = (
        f"+trainer.logger={{_target_: lightning.pytorch.loggers.CSVLogger, save_dir: {tmp_path}}}"
    )
    train(tmp_path, *TINY, "fit.steps=2", "logger=tensorboard", mine)
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert {"train/loss", "train/lr", "val/mae"} < set(events.Tags()["scalars"])
    tested = json.loads((tmp_path / "metrics.json").read_text())["test/mae"]
    assert events.Scalars("test/mae")[0].value == pytest.approx(tested)
    own = rows(tmp_path / "lightning_logs/version_0/metrics.csv")
    assert own == rows(tmp_path / "logs/version_0/metrics.csv")


def test_an_option_that_means_nothing_to_the_model_is_named(tmp_path, caplog):
    typed = "model.angle_weight=2", "model.label_spread=1", "model.pretrained=true"
    train(tmp_path, *TINY, "fit.steps=1", *typed)
    said = [line for line in caplog.messages if "no effect" in line]
    unused = "angle_weight", "pretrained"
    assert said == [f"model.{name} has no effect on this model=cnn" for name in unused]


def test_an_option_that_another_overrules_is_named(tmp_path, caplog):
    optimizer = "fit.optimizer={_target_: torch.optim.SGD, lr: 0.1}"
    options = (optimizer, "fit.lr=0.5", "fit.weight_decay=0", "trainer.max_steps=1")
    stage = ("+stages.train.fit.steps=9", "+stages.train.model.angle_weight=2")
    train(tmp_path, *TINY, *options, *stage, "folds=2", "dataset.test=0.5")
    assert [line for line in caplog.messages if "no effect" in line] == [
        "fit.lr has no effect beside fit.optimizer.lr",
        "stages.train.fit.steps has no effect beside trainer.max_steps",
        "stages.train.model.angle_weight has no effect on this model=cnn",
        "dataset.test has no effect beside folds",
    ]


@pytest.mark.parametrize(
    "option", ["pretrain.init=shipped", "finetune.init=shipped", "pretrain.folds=2", "third=1"]
)
def test_a_stage_is_refused_what_it_cannot_use(command, option):
    with pytest.raises(SystemExit, match=f"stages.{option.partition('=')[0]}: "):
        command("stages=pretrain", f"+stages.{option}")


def test_a_run_needs_no_logger_and_resumes_under_a_trainer_group(tmp_path, command):
    with pytest.raises(SystemExit, match="'~logger'"):
        command("logger=null")
    command(*TINY, "fit.steps=1", "~logger", "hydra.run.dir=run")
    assert not (tmp_path / "run/logs").exists()
    (tmp_path / "run/metrics.json").unlink()
    command("resume=run", "trainer=cpu")
    assert (tmp_path / "run/metrics.json").exists()
