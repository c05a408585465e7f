"""Training, scoring and exporting both detectors."""

import numpy as np
import pytest
from PIL import Image

from nosepose import InputError, NosePose
from nosepose.datasets import synthetic
from nosepose.geometry.boxes import box_centres, intersection_coefficients, squares
from nosepose.inference.description import SearchRule
from nosepose.inference.detectors import FACE, NOSE, build_detector
from nosepose.training.checkpoints import load_checkpoint
from nosepose.training.export import export
from tests.support import PORTRAIT, evaluate, real, rows, train, write_table

DATA = ("dataset=synthetic", "dataset.count=200")
EASY = ("augment.photometric=0", "augment.occlusion=0", "augment.turn=0")
RCNN = ("model=faster_rcnn", "model.pretrained=false")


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


def test_the_shipped_models_on_afw(tmp_path):
    options = ("dataset=afw", f"dataset.root={real('afw')}", "dataset.augmented_test=1")
    metrics = evaluate(tmp_path, *options, "checkpoint=shipped", "detector=shipped")
    assert metrics["test/faces"] == 468
    assert metrics["test_detected/hit_rate"] > 90 and metrics["test_detected/yaw_weak"] > 88


def test_training_the_refinement_alone_keeps_the_proposals(tmp_path, caplog):
    caplog.set_level("INFO", "nosepose")
    options = ("model=detector", "model.trains=[close_up]", "fit.steps=3", "fit.batch_size=4")
    with pytest.raises(InputError, match="give a trained one"):
        train(tmp_path / "bare", "dataset.count=30", *options)
    train(tmp_path / "run", "dataset.count=30", *options, "init=shipped_detector")
    before, after = (load_checkpoint(run).arrays for run in ("shipped_detector", tmp_path / "run"))
    changed = {name.split(".")[0] for name in before if (before[name] != after[name]).any()}
    assert changed == {"close_up"} and "hard negatives" in caplog.text


def test_a_close_up_corrects_a_box_and_refuses_a_hidden_nose():
    detector, image = NosePose(view="nose").detector, np.array(Image.open(PORTRAIT))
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
