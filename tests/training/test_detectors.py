"""Training, scoring and exporting both detectors."""

import numpy as np
import pytest
import torch
from PIL import Image

from nosepose import InputError, NosePose
from nosepose.datasets import synthetic
from nosepose.datasets.scenes import Scene
from nosepose.datasets.splits.provenance import SplitProvenance
from nosepose.geometry.boxes import box_centres, contains, intersection_coefficients, squares
from nosepose.inference.description import Description, SearchRule
from nosepose.inference.detectors import FACE, NOSE, build_detector
from nosepose.training import config
from nosepose.training.checkpoints import Checkpoint, arrays_of, load_checkpoint
from nosepose.training.detection.decoys import find_decoys
from nosepose.training.detection.method import SceneBatches
from nosepose.training.detection.modules import DetectorModule, FasterRcnnModule
from nosepose.training.export import export
from nosepose.training.restoring import build_module
from tests.support import PORTRAIT, composed, evaluate, real, rows, train, write_table

DATA = ("dataset=synthetic", "dataset.count=200")
EASY = ("augment.photometric=0", "augment.occlusion=0", "augment.turn=0")
RCNN = ("model=faster_rcnn", "model.pretrained=false")


def settings_for(*options):
    return config.stage_settings(composed("train", *options))["train"]


def test_our_detector_learns_exports_and_feeds_a_pose_model(tmp_path):
    run = tmp_path / "run"
    metrics = train(run, *DATA, "model=detector", *EASY, "fit.steps=250", "fit.batch_size=12")
    assert metrics["test/hit_rate"] > 25  # untrained, it is 0
    outcomes = [row["outcome"] for row in rows(run / "predictions.csv")]
    assert 100 * outcomes.count("missed") / 30 == pytest.approx(
        100 - metrics["test/hit_rate"], 1e-3
    )
    assert (run / "plots/detection_curve.png").exists()
    export(run, tmp_path / "detector.onnx")
    scored = evaluate(
        tmp_path / "eval", *DATA, "checkpoint=shipped", f"detector={tmp_path / 'detector.onnx'}"
    )
    assert scored["test/faces"] == 30  # the faces that the detector learnt from are left out
    assert scored["test_detected/hit_rate"] == pytest.approx(metrics["test/hit_rate"], abs=4)
    assert scored["test_detected/yaw_weak"] <= scored["test_detected/hit_rate"]


def test_faster_rcnn_learns_noses_and_faces_and_runs_in_the_tool(tmp_path):
    options = ("fit.steps=200", "fit.batch_size=8", "model.patch=96", *EASY)
    metrics = train(tmp_path, *DATA, *RCNN, *options, "model.backbone=resnet10t")
    assert metrics["test_faces/ap"] > 5 and metrics["test/auc"] > 5  # untrained, both are near 0
    export(tmp_path, tmp_path / "detector.onnx")
    model = NosePose(detector=tmp_path / "detector.onnx")
    row = next(row for row in rows(tmp_path / "predictions.csv") if row["score"])
    record = next(r for r in synthetic.read(200) if str(r.picture) == row["image"])
    assert model(record.picture.pixels()).boxes[0, 0] == pytest.approx(float(row["x1"]), abs=0.05)


def test_seeking_inside_faces_needs_face_boxes(tmp_path):
    labels = f"dataset.table={write_table(tmp_path / 'data', 10)}"
    with pytest.raises(InputError, match="needs a face box for every nose"):
        train(tmp_path, "dataset=csv", labels, *RCNN, "model.inside_face=true")


def bright_square_finder(pixels):
    """Reports the square of value 255 as a nose, and that of 100 or more as a face."""
    found = []
    for label, mask in ((NOSE, pixels[0] > 200), (FACE, (pixels[0] > 90) & (pixels[0] < 110))):
        y, x = np.nonzero(mask)
        if len(x) > 30:
            found.append([x.min() - 0.5, y.min() - 0.5, x.max() + 0.5, y.max() + 0.5, 0.9, label])
    table = np.array(found).reshape(-1, 6)
    return {"boxes": table[:, :4], "scores": table[:, 4], "labels": table[:, 5]}


def test_seeking_inside_faces_passes_over_a_nose_without_one():
    rule = SearchRule(faces=True, inside_face=True)
    detector = build_detector(bright_square_finder, rule)
    image = np.zeros((300, 400), np.uint8)
    image[40:120, 40:120], image[70:100, 60:90], image[200:230, 300:330] = 100, 255, 255
    (box,) = detector(image).boxes
    assert box == pytest.approx([59.5, 69.5, 89.5, 99.5], abs=1.5)


def test_collage_and_close_up_boxes_lie_on_their_noses():
    class Marked:
        fingerprint = 1

        def pixels(self):
            image = np.zeros((200, 160, 3), np.uint8)
            image[112:129, 42:59] = 255
            return image

    record = synthetic.Record(Marked(), tuple(squares((50, 120), 30).tolist()))
    options = ("model=detector", "augment.photometric=0", "augment.occlusion=0")
    batch = SceneBatches([record], [], settings_for(*options))[0]
    patch, index = np.nonzero(~np.isnan(batch["noses"][..., 0]))
    x, y = box_centres(batch["noses"][patch, index]).round().clip(0, 127).astype(int).T
    assert len(patch) > 64 and (batch["pixels"][patch, y, x] > 200).all()
    assert contains(np.array([[0, 0, 128, 128]]), box_centres(batch["noses"][patch, index])).all()
    (shown,) = np.nonzero(~np.isnan(batch["close_up_noses"][:, 0]))
    x, y = box_centres(batch["close_up_noses"][shown]).round().astype(int).T
    assert 100 < len(shown) < 160 and (batch["close_ups"][shown, y, x] > 150).all()


@pytest.mark.parametrize(
    ("kind", "options"), [(DetectorModule, ["model=detector"]), (FasterRcnnModule, RCNN)]
)
def test_ignored_regions_teach_nothing(kind, options):
    settings = settings_for(*options)
    description = Description(settings.model.model_dump(), search=SearchRule())
    torch.manual_seed(0)
    module = kind(build_module(description), description, SplitProvenance(), settings)
    pixels = torch.randint(0, 255, (2, 96, 96), dtype=torch.uint8)
    noses = torch.tensor([[[40.0, 40, 56, 56]]] * 2)
    bias = (
        module.network.head.bias
        if kind is DetectorModule
        else module.network.rpn.head.cls_logits.bias
    )

    def push_on_scores(region):
        ignored = torch.tensor([[region]] * 2)
        loss = module.loss({"pixels": pixels, "noses": noses, "faces": noses, "ignored": ignored})
        gradient = torch.autograd.grad(loss, bias)[0]
        return gradient[0] if kind is DetectorModule else gradient.sum()

    bias.data[: 1 if kind is DetectorModule else None] = 0
    assert push_on_scores([np.nan] * 4) > 0  # background outweighs the nose and lowers the scores
    assert push_on_scores([-99.0, -99, 999, 999]) <= 0


def test_the_shipped_models_on_afw(tmp_path):
    options = ("dataset=afw", f"dataset.root={real('afw')}", "dataset.augmented_test=1")
    metrics = evaluate(tmp_path, *options, "checkpoint=shipped", "detector=shipped")
    assert metrics["test/faces"] == 468
    assert metrics["test_detected/hit_rate"] > 90 and metrics["test_detected/yaw_weak"] > 88


def test_fine_tuning_mines_false_detections_and_no_true_ones():
    image = np.asarray(Image.open(PORTRAIT).convert("L"))
    settings = settings_for("model=detector")
    description = Description(settings.model.model_dump(), search=SearchRule())
    network = build_module(description)
    network.head.bias.data[0] = 0  # it now sees a nose everywhere
    earlier = Checkpoint(description, SplitProvenance(), arrays_of(network.state_dict()))
    nose, ignored = squares([(264, 236)], [20]), np.array([[0, 0, 512, 100]])
    decoys = find_decoys(earlier, [Scene(image, nose, nose, ignored)])
    boxes = np.array([box for _, box, _ in decoys])
    assert len(boxes) > 50 and not contains(ignored, box_centres(boxes)).any()
    assert intersection_coefficients(boxes, nose).max() < 0.1


def test_training_the_close_up_alone_keeps_the_scan(tmp_path):
    options = ("model=detector", "model.trains=[close_up]", "fit.steps=3", "fit.batch_size=4")
    with pytest.raises(InputError, match="give a trained one"):
        train(tmp_path / "bare", "dataset.count=30", *options)
    train(tmp_path / "run", "dataset.count=30", *options, "init=shipped_detector")
    before, after = (load_checkpoint(run).arrays for run in ("shipped_detector", tmp_path / "run"))
    changed = {name.split(".")[0] for name in before if (before[name] != after[name]).any()}
    assert changed == {"close_up"}


def test_a_close_up_corrects_a_box_and_refuses_a_hidden_nose():
    detector, image = NosePose().detector, np.array(Image.open(PORTRAIT))
    (box,) = detector(image).boxes
    off = squares(box_centres(box) + np.array([18, -15]), 1.2 * (box[2] - box[0]))
    corrected = detector.follow(image, off[None])
    assert intersection_coefficients(np.array([off]), box[None]) < 0.7
    assert intersection_coefficients(corrected.boxes, box[None]) > 0.85
    x1, y1, x2, y2 = box.astype(int)
    image[y1 - 15 : y2 + 15, x1 - 15 : x2 + 15] = 30
    assert detector.follow(image, box[None]).scores < detector.rule.threshold < corrected.scores


def test_an_8_bit_export_of_both_networks_finds_the_same_nose(tmp_path):
    export("shipped_detector", tmp_path / "float.onnx")
    export("shipped_detector", tmp_path / "int8.onnx", write_table(tmp_path / "data", 12))
    exact, small = (NosePose(detector=tmp_path / f"{n}.onnx")(PORTRAIT) for n in ("float", "int8"))
    assert len(exact) == 1 and small.boxes == pytest.approx(exact.boxes, abs=1.5)
