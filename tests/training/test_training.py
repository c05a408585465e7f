"""Whole jobs, run in this process."""

import json
import pickle
import re
import shutil

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

from nosepose import InputError, NosePose
from nosepose.datasets import synthetic
from nosepose.evaluation import pose_plots
from nosepose.settings import CONF
from nosepose.training.checkpoints import load_checkpoint
from nosepose.training.export import export
from nosepose.training.restoring import load_model
from nosepose.training.runs.folder import read_config
from tests.datasets import layouts
from tests.support import BRIEF, TINY, evaluate, real, rows, stages, train, write_table

SMALL = ("dataset.count=600", "fit.steps=150", "fit.batch_size=32")
SVM = ("model=svm", "model.grids=[2,4]", "model.descriptors=[lgip37]", "model.costs=[8]")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(folder, *SMALL, "split_seed=5")
    return folder


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("table"), 60)


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


def scored_images(folder):
    return {row["image"] for row in rows(folder / "predictions.csv")}


def test_the_default_model_learns_and_reports(run):
    metrics, predictions = metrics_of(run), rows(run / "predictions.csv")
    assert metrics["test/yaw_weak"] > 70  # chance is 22
    errors = [abs(float(row["yaw"]) - float(row["true_yaw"])) for row in predictions]
    assert np.mean(errors) == pytest.approx(metrics["test/mae"], abs=1e-3)
    plots = {"yaw_confusion_strict", "yaw_confusion_weak", "yaw_classes", "worst_cases"}
    assert {path.stem for path in (run / "plots").iterdir()} == plots
    assert read_config(run)["fit"]["steps"] == 150


def test_the_default_network_is_the_papers(run):
    kinds = [type(layer) for layer in load_model(run).modules()]
    assert (kinds.count(torch.nn.Conv2d), kinds.count(torch.nn.Linear)) == (5, 3)


@pytest.mark.parametrize("saved", ["", "checkpoints/last.ckpt"])
def test_evaluation_repeats_a_run_without_being_told_its_split(run, tmp_path, saved):
    repeated = evaluate(tmp_path, "dataset=synthetic", SMALL[0], f"checkpoint={run / saved}")
    assert repeated == metrics_of(run)
    assert (tmp_path / "predictions.csv").read_text() == (run / "predictions.csv").read_text()


def test_an_exported_classifier_scores_alike_and_runs_in_the_tool(run, tmp_path):
    exported = tmp_path / "model.onnx"
    assert export(run, exported) < 1e-4
    again = evaluate(tmp_path / "eval", "dataset=synthetic", SMALL[0], f"checkpoint={exported}")
    assert again == metrics_of(run)
    row = rows(run / "predictions.csv")[0]
    record = next(r for r in synthetic.read(600) if str(r.picture) == row["image"])
    poses = NosePose(pose=exported)(record.picture.pixels(), boxes=[record.box])
    assert_array_equal(poses.angles, [[float(row["yaw"]), np.nan, np.nan]])
    assert np.isnan(poses.uncertainty).all()
    with pytest.raises(InputError, match="predicts only yaw"):
        _ = poses.quaternions


def test_fine_tuning_on_another_split_never_tests_on_trained_faces(run, tmp_path):
    train(tmp_path, SMALL[0], *BRIEF[1:], f"init={run}", "split_seed=6")
    assert set() < scored_images(tmp_path) < scored_images(run)


def test_cross_validation_tests_each_face_once_and_pools_its_confusions(tmp_path, monkeypatch):
    counted, plot = [], pose_plots.confusion_plot
    monkeypatch.setattr(
        pose_plots, "confusion_plot", lambda n, *rest: counted.append(n) or plot(n, *rest)
    )
    metrics = train(tmp_path, *BRIEF, "folds=3")
    *folds, pooled = (counts for counts in counted[::2] if counts.sum() > 30)  # strict, on test
    assert len(folds) == 3 and (tmp_path / "plots/yaw_confusion_strict.png").exists()
    assert_array_equal(pooled, sum(folds))
    errors = [metrics_of(tmp_path / f"fold_{i}")["test/mae"] for i in range(3)]
    assert metrics["test/mae"] == pytest.approx(np.mean(errors), abs=1e-3)
    assert metrics["test/mae_std"] == pytest.approx(np.std(errors, ddof=1), abs=1e-3)
    assert len(rows(tmp_path / "predictions.csv")) == len(scored_images(tmp_path)) == 120
    with pytest.raises(InputError, match=r"holds 3 runs; choose one, such as .*fold_0"):
        load_checkpoint(tmp_path)


def test_stages_keep_the_backbone_and_replace_a_head_with_other_classes(tmp_path, table):
    layouts.write_pointing04(tmp_path / "data")
    options = ("dataset=pointing04", f"dataset.root={tmp_path / 'data'}", "model.target=both")
    two = ("stages=pretrain", f"stages.pretrain.dataset={table}", "stages.finetune.fit.lr=1e-9")
    metrics = train(tmp_path / "run", *options, *BRIEF[1:], *two, "dataset.classes.pitch=[-9,9]")
    first, last = map(load_checkpoint, [tmp_path / "run/stages/pretrain", tmp_path / "run"])
    weights = "backbone.0.0.weight"
    assert np.allclose(first.arrays[weights], last.arrays[weights], atol=1e-6)
    assert [len(c.arrays["head.linear.bias"]) for c in (first, last)] == [13 + 9, 13 + 2]
    assert last.description.training_data == ["csv", "pointing04 (model-labelled nose boxes)"]
    assert "test/both_strict" in metrics


def test_mixing_adds_only_training_faces_and_test_on_scores_the_rest(tmp_path, table):
    train(tmp_path, *BRIEF, f"mix=[{table}]", f"test_on={table}")
    assert len(load_checkpoint(tmp_path).provenance.pictures["train"]) == 90 + 40
    assert len(scored_images(tmp_path)) == 60 - 40


def test_a_dataset_new_to_the_model_is_tested_whole(run, tmp_path, table):
    metrics = evaluate(tmp_path, "dataset=csv", f"dataset.table={table}", f"checkpoint={run}")
    assert metrics["test/faces"] == 60


def test_a_rotation_head_is_calibrated_on_validation_and_exports_in_8_bits(tmp_path, table):
    metrics = train(tmp_path, *SMALL, "model.target=rotation", "fit.keep=best")
    assert metrics["test/mae"] < 15  # the identity scores 27
    assert 90 <= metrics["val/uncertainty_holds"] < 95
    export(tmp_path, tmp_path / "int8.onnx", int8=table)
    assert (tmp_path / "int8.onnx").stat().st_size < 1_000_000
    options = ("dataset=synthetic", SMALL[0], f"checkpoint={tmp_path / 'int8.onnx'}")
    quantised = evaluate(tmp_path / "eval", *options)
    assert quantised["test/geodesic"] == pytest.approx(metrics["test/geodesic"], abs=0.5)


def test_a_rotation_head_claims_only_the_axes_that_were_labelled(tmp_path):
    labels = write_table(tmp_path / "data", 20, columns=["yaw"])
    train(tmp_path, "dataset=csv", f"dataset.table={labels}", "model.target=rotation", *BRIEF[1:])
    row = rows(tmp_path / "predictions.csv")[0]
    assert row["yaw"] and not row["pitch"] and not row["uncertainty"]


def test_a_timm_backbone_trains_and_exports(tmp_path):
    train(tmp_path, *BRIEF, "model.backbone=mobilenetv3_small_100", "model.pretrained=false")
    assert export(tmp_path, tmp_path / "model.onnx") < 1e-3


def test_the_shipped_model_is_a_starting_point(tmp_path, table):
    metrics = train(tmp_path, "model=shipped", "dataset=csv", f"dataset.table={table}", *BRIEF[1:])
    assert metrics["test/yaw_mae"] < 25  # six steps from scratch leave it near 45
    assert load_checkpoint(tmp_path).description.training_data[0].startswith("corpus")


@pytest.mark.parametrize("options", [SVM, ("model=gradient", "model.costs=[8]")])
def test_an_svm_reloads_without_pickle_to_the_same_figures(tmp_path, monkeypatch, options):
    data = ("dataset=synthetic", "dataset.count=200")
    metrics = train(tmp_path / "run", *data, *options, "model.gammas=[1]", "augment.folds=2")
    assert metrics["test/yaw_weak"] > 45 and rows(tmp_path / "run/search.csv")
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    assert evaluate(tmp_path / "eval", *data, f"checkpoint={tmp_path / 'run'}") == metrics


def test_afw_trains_and_reports_the_papers_augmented_test(tmp_path):
    metrics = train(
        tmp_path, "dataset=afw", f"dataset.root={real('afw')}", "fit.steps=150", "fit.batch_size=32"
    )
    assert metrics["test/yaw_weak"] > 78  # always answering 0 scores about 65
    assert metrics["test_augmented/faces"] == 14 * metrics["test/faces"]


@pytest.mark.parametrize(
    "option",
    sorted(
        f"{path.parent.name}={path.stem}"
        for path in CONF.glob("*/*.yaml")
        if path.parent.name != "task"
    ),
)
def test_every_training_config_is_valid(option):
    assert stages(option)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("model.target=roll", r"model.target=roll: .*'yaw', 'pitch', 'both' or 'rotation'"),
        ("model.backbone=resnet", r"model.backbone is 'resnet'; choose a timm model"),
        ("fit.lr=fast", r"fit.lr=fast: .*number"),
        ("augment.folds=3", r"augment.folds=3: .*10 or 14"),
        ("crop.region=1", r"more than the nose; add crop.ablation=true"),
        ("mix=[afv]", r"no dataset 'afv'; choose .*aflw2000, afw"),
        ("+dataset.colour=1", r"unexpected keyword argument 'colour'"),
        ("trainer.precision=7", r"trainer: Precision 7 is invalid"),
        ("model=svm stages=pretrain", r"cannot be fine-tuned"),
        ("fit.keep=best dataset.val=0", r"needs validation faces"),
        ("dataset.test=500", r"leaves none of 120 faces"),
        ("fit.lr=1e30 fit.optimizer=sgd", r"the loss is nan"),
        ("fit.optimizer=adm", r"fit.optimizer=adm: choose muon"),
        ("+model.width=3", r"model.width=3: Extra inputs"),
        ("+model.lr=3", r"model.lr: set fit.lr instead"),
        ("+trainer.max_epochs=2", r"fit.steps and trainer.max_epochs both"),
        ("+trainer.speed=2", r"trainer: .*'speed'"),
        ("+callbacks.mine={_target_:no.Such}", r"callbacks.mine: cannot make no.Such: No module"),
        ("+callbacks.mine={_target_:builtins.list}", r"not a lightning.Callback"),
        ("callbacks=early_stopping dataset.val=0", r"watches val/loss"),
        ("model.backbone={_target_:torch.nn.ReLU}", r"into N×F features"),
        ("fit.optimizer={_target_:torch.optim.SGD,moment:1}", r"fit.optimizer: .*'moment'"),
        ("optimized_metric=test/mae", r"choose a val/ figure"),
        ("init=nowhere", r"nowhere: no such run or checkpoint"),
        ("init={run} model.backbone=compact", r"another network; add model.backbone=alexnet"),
        ("init={run} model=detector", r"holds model=cnn"),
    ],
)
def test_a_bad_option_stops_the_job_without_a_model(run, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path, *BRIEF, *options.replace("{run}", str(run)).split())
    assert not list(tmp_path.rglob("*.ckpt"))


def test_a_target_that_the_dataset_does_not_label_is_refused(tmp_path):
    layouts.write_afw(tmp_path / "afw")
    with pytest.raises(InputError, match="no face has pitch labels; it has only yaw"):
        train(tmp_path, "dataset=afw", f"dataset.root={tmp_path / 'afw'}", "model.target=pitch")


def test_a_run_is_not_overwritten_by_another(run):
    with pytest.raises(InputError, match="holds a run with other settings"):
        train(run, *BRIEF)


def test_changed_labels_never_meet_the_old_model(tmp_path):
    labels = write_table(tmp_path / "data", 20)
    options = ("dataset=csv", f"dataset.table={labels}", *BRIEF[1:])
    assert train(tmp_path, *options) == train(tmp_path, *options)
    labels.write_text(labels.read_text().replace(",-", ","))
    with pytest.raises(InputError, match="have changed since this run began"):
        train(tmp_path, *options)
    labels.write_text(re.sub(r"p\d+", "me", labels.read_text()))
    with pytest.raises(InputError, match="all one person"):
        train(tmp_path / "other", *options)


def test_results_say_when_nothing_told_people_apart(run, tmp_path, capsys, monkeypatch):
    labels, captions = write_table(tmp_path / "data", 20), set()
    labels.write_text(re.sub(r"p\d+", "", labels.read_text()))
    data = ("dataset=csv", f"dataset.table={labels}")

    def save(figure, path, **_):
        captions.add(figure.get_supxlabel())
        path.touch()

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", save)
    metrics = train(tmp_path, *data, *TINY[1:], "fit.steps=1")
    assert metrics["test/split_by_photo_faces"] == metrics["test/faces"] == 4
    assert {row["held_out"] for row in rows(tmp_path / "predictions.csv")} == {"split by photo"}
    assert "Split by photo" in capsys.readouterr().out
    assert any(caption.startswith("Split by photo") for caption in captions)
    assert evaluate(tmp_path / "again", *data, f"checkpoint={tmp_path}") == metrics
    # A model that has met none of these photos was not split from them at all.
    others = metrics_of(run) | evaluate(tmp_path / "new", *data, f"checkpoint={run}")
    assert not [name for name in others if "by_photo" in name]


def test_a_typed_option_holds_for_every_stage():
    def rates(*options):
        return [stage.fit.lr for stage in stages("stages=pretrain", *options)]

    assert rates() == [0.002, 0.001]
    assert rates("fit.lr=0.5") == [0.5, 0.5]
    assert rates("fit.lr=0.5", "stages.finetune.fit.lr=0.1") == [0.5, 0.1]


def test_a_damaged_or_foreign_checkpoint_is_named_and_runs_no_code(run, tmp_path):
    class Hostile:
        def __reduce__(self):
            return shutil.copy, (__file__, str(tmp_path / "ran"))

    torch.save({"state_dict": Hostile()}, tmp_path / "hostile.ckpt")
    torch.save({"state_dict": {"weight": torch.ones(1)}}, tmp_path / "foreign.ckpt")
    whole = (run / "checkpoints/model.safetensors").read_bytes()
    (tmp_path / "cut.safetensors").write_bytes(whole[: len(whole) // 2])
    for name in ("hostile.ckpt", "foreign.ckpt", "cut.safetensors"):
        with pytest.raises(InputError, match=f"{name}: .*not a NosePose"):
            load_checkpoint(tmp_path / name)
    assert not (tmp_path / "ran").exists()
