"""The modules and DataModules under a Trainer of the user's own."""

import numpy as np
import pytest
import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint

from nosepose import InputError
from nosepose.datamodules import SyntheticDataModule
from nosepose.evaluation.reports.detection import detection_report
from nosepose.geometry.crops import CropRule
from nosepose.modules import CNNNosePose, FasterRCNNNoseDetector, SVMNosePose, TwoStageNoseDetector
from nosepose.settings import parameters
from nosepose.training.restoring import load_model
from tests.support import evaluate, stages
from tests.training.users_code import Backbone

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Diary(Callback):
    def __init__(self):
        self.batches, self.rates, self.losses = [], [], []

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        self.batches.append(batch["crops"].sum().item())
        self.rates.append(trainer.optimizers[0].param_groups[0]["lr"])

    def on_train_batch_end(self, trainer, module, outputs, *_):
        self.losses.append(outputs["loss"].item())


def trainer(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return Trainer(accelerator="cpu", **quiet | options)


def faces(**options):
    small = {"count": 40, "batch_size": 8, "crop": CropRule(24), "augment": {"folds": 1}}
    return SyntheticDataModule(**small | options)


def cnn(**options):
    torch.manual_seed(0)
    return CNNNosePose(crop_size=24, optimizer="adamw", **options)


@pytest.mark.parametrize(
    ("options", "steps", "batches"),
    [
        ({"max_epochs": 3}, 12, 12),  # 30 faces make four batches
        ({"max_steps": 7}, 7, 7),
        ({"max_epochs": 2, "accumulate_grad_batches": 2}, 4, 8),
    ],
)
def test_the_schedule_spans_the_training_and_no_batch_repeats(options, steps, batches):
    fitting = trainer(callbacks=[diary := Diary()], **options)
    fitting.fit(cnn(), datamodule=faces())
    assert (fitting.global_step, len(set(diary.batches))) == (steps, batches)
    assert 0 < diary.rates[-1] < 0.002 / 4 and max(diary.rates) > 0.002 * 0.8
    assert {"train/loss", "train/lr", "val/loss", "val/yaw_weak"} < set(fitting.callback_metrics)


def test_overfit_batches_overfits():
    options = {
        "limit_val_batches": 0,
        "enable_checkpointing": False,
        "callbacks": [diary := Diary()],
    }
    trainer(overfit_batches=1, max_epochs=30, **options).fit(
        cnn(label_spread=0, dropout=0), faces()
    )
    assert len(set(diary.batches)) == 1 and diary.losses[-1] < diary.losses[0] / 5


def test_a_checkpoint_loads_tests_and_predicts_as_eval_py_scores_it(tmp_path):
    fitting, data = trainer(max_epochs=1), faces()
    fitting.fit(trained := cnn(target="both", dropout=0.1), datamodule=data)
    path = fitting.checkpoint_callback.best_model_path
    model = CNNNosePose.load_from_checkpoint(path).eval()
    assert (model.hparams.target, model.hparams.dropout) == ("both", 0.1)
    crops = next(iter(data.test_dataloader()))["crops"]
    assert model(crops)["pitch"].shape == (6, 7)  # this dataset's classes, not the usual nine
    torch.testing.assert_close(model(crops), trained.eval()(crops))

    (logged,) = trainer().test(model, datamodule=faces(batch_size=4), verbose=False)
    scored = evaluate(
        tmp_path / "eval", "dataset=synthetic", "dataset.count=40", f"checkpoint='{path}'"
    )
    del logged["test/loss"]
    assert {"test/yaw_strict", "test/yaw_weak", "test/both_strict"} < set(logged)
    assert logged == pytest.approx({name: scored[name] for name in logged}, abs=1e-3)
    angles = torch.cat([one["angles"] for one in trainer().predict(model, datamodule=data)])
    errors = np.abs(angles.numpy() - [face.angles for face in data.test_faces()])
    assert errors[:, :2].mean() == pytest.approx(scored["test/mae"], abs=1e-3)


@pytest.mark.parametrize("length", [{"max_epochs": 3}, {"max_steps": 12}])
def test_a_fit_resumes_on_the_batches_that_it_would_have_met(tmp_path, length):
    saver = ModelCheckpoint(tmp_path, "{epoch}", save_top_k=-1)
    trainer(callbacks=[whole := Diary(), saver], **length).fit(cnn(), faces())
    again = trainer(callbacks=[rest := Diary()], **length)
    again.fit(cnn(), faces(num_workers=1), ckpt_path=tmp_path / "epoch=0.ckpt")
    assert (rest.batches, rest.rates) == (whole.batches[4:], whole.rates[4:])


def test_a_model_is_not_tested_on_faces_that_it_learnt_from():
    fitting, first = trainer(max_steps=1), faces(test=0.5)
    fitting.fit(cnn(), datamodule=first)
    other, path = faces(test=0.5, split_seed=1), fitting.checkpoint_callback.best_model_path
    batches = trainer().predict(cnn(), datamodule=other, ckpt_path=path)
    assert set() < set(other.test_faces()) == set(first.splits["test"]) & set(other.splits["test"])
    assert sum(len(batch["angles"]) for batch in batches) == len(other.test_faces()) < 20


def test_a_backbone_of_ones_own_is_given_again_on_loading():
    fitting = trainer(max_steps=1)
    fitting.fit(trained := cnn(backbone=Backbone()), datamodule=faces())
    path = fitting.checkpoint_callback.best_model_path
    with pytest.raises(InputError, match=r"needs backbone=.*Backbone"):
        CNNNosePose.load_from_checkpoint(path)
    for model in (
        CNNNosePose.load_from_checkpoint(path, backbone=Backbone()),
        load_model(path, True),
    ):
        torch.testing.assert_close(model.state_dict(), trained.state_dict())


def test_one_of_torchs_losses_is_given_class_numbers_or_rotations():
    data = faces()
    data.setup()
    batch = next(iter(data.test_dataloader()))
    batch["angles"][:, 0] = (batch["angles"][:, 0] / 15).round() * 15
    ours, theirs = cnn(label_spread=0), cnn(loss=torch.nn.CrossEntropyLoss())
    outputs = ours.outputs(batch)
    torch.testing.assert_close(*(m.compute_loss(outputs, batch) for m in (ours, theirs)))
    rotation = cnn(target="rotation", loss=torch.nn.L1Loss())
    assert rotation.compute_loss({"rotation": batch["rotations"] + 2}, batch) == pytest.approx(2)


def test_crops_that_the_model_was_not_made_for_are_refused():
    with pytest.raises(InputError, match="crops of 24 pixels; give that crop_size"):
        trainer(max_steps=1).fit(CNNNosePose(), faces())
    with pytest.raises(InputError, match=r"crop=CropRule\(size=24, region=0.5"):
        trainer().test(cnn(), faces(crop=CropRule(24, 0.3)))


def test_faster_rcnn_takes_the_same_datamodule_and_loads_without_a_download():
    model = FasterRCNNNoseDetector("resnet10t", pretrained=False, patch=96, optimizer="adamw")
    fitting, data = trainer(max_steps=1, limit_val_batches=1), faces(count=20, batch_size=2)
    fitting.fit(model, datamodule=data)
    loaded = FasterRCNNNoseDetector.load_from_checkpoint(
        fitting.checkpoint_callback.best_model_path
    )
    assert loaded.description == model.description and loaded.search.faces
    assert len(trainer().predict(loaded, datamodule=data)) == 3


def test_a_detector_is_tested_as_eval_py_scores_it():
    model, data = load_model("shipped_detector"), SyntheticDataModule(count=8, val=0, test=7)
    (logged,) = trainer().test(model, datamodule=data, verbose=False)
    report = detection_report(model.detector(), data.test_faces(), None, "test")
    assert logged["test/hit_rate"] > 50 and logged == pytest.approx(report.metrics, abs=0.01)


def test_the_svm_fits_without_a_trainer():
    model = SVMNosePose("yaw", ["lgip37"], [2], [8], [1], search_folds=2)
    model.fit(data := faces(count=200, batch_size=99))
    (batch,) = data.test_dataloader()
    classes = model.predictor()(batch["crops"].numpy())["yaw"].argmax(1)
    assert np.abs(15 * classes - 90 - batch["angles"][:, 0].numpy()).mean() < 30  # chance is 60


@pytest.mark.parametrize(
    "kind", [CNNNosePose, FasterRCNNNoseDetector, SVMNosePose, TwoStageNoseDetector]
)
def test_a_classs_defaults_are_those_of_its_config_file(kind):
    (settings,) = stages(f"model={kind.name}")
    shared = {name: value for name, (_, value) in settings.shared_options.items()}
    configured = settings.model_options | shared
    assert settings.model_class is kind
    for name in configured.keys() & parameters(kind):
        default = parameters(kind)[name].default
        assert configured[name] == (list(default) if isinstance(default, tuple) else default), name
    assert getattr(kind, "augment", {}).items() <= settings.augment.model_dump().items()


def test_a_model_given_only_the_loader_knows_its_crop_and_whom_it_learnt_from():
    data, fitting = faces(crop=CropRule(24, 0.3)), trainer(max_steps=1)
    data.setup("fit")
    fitting.fit(cnn(), data.train_dataloader())
    model = load_model(fitting.checkpoint_callback.best_model_path)
    assert model.description.crop == CropRule(24, 0.3)
    assert model.description.training_data == ["synthetic"]
    assert model.provenance.held_out(data.records, "test") == data.splits["test"]
