"""The MDNet-style tracker, and task=tracking. Features are random, so nothing is downloaded."""

import av
import cv2
import numpy as np
import pytest

from nosepose import NosePose
from nosepose.datasets import clips
from nosepose.datasets.clips import Clip
from nosepose.datasets.rendering.renderer import render
from nosepose.errors import InputError
from nosepose.evaluation.reports.tracking import Run, tracking_metrics
from nosepose.geometry.boxes import box_centres, intersection_coefficients, nose_boxes
from nosepose.inference.runtime import WEIGHTS
from nosepose.media.photos import read_photo
from nosepose.networks.mdnet import MDNet
from tests.support import PORTRAIT, evaluate, rows

TASK = ("task=tracking", f"checkpoint={WEIGHTS / 'pose.onnx'}", "model.pretrained=false")
FRAMES, STEP = 6, 4


def scene(time):
    """A head that moves, turns and comes closer, and its nose box."""
    tip, size = (60 + 3 * time, 60 + time), 60 + time / 2
    return render((time, 0, 0), 3, (192, 144), tip, size), nose_boxes(tip, size)


def coefficient(a, b):
    return intersection_coefficients(a[None], b[None]).item()


@pytest.fixture(scope="module")
def tracker():
    return MDNet(pretrained=False)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A portrait that slides right and gets brighter, labelled from one detection."""
    path = tmp_path_factory.mktemp("clips") / "slide.mp4"
    photo = cv2.resize(read_photo(PORTRAIT), (256, 300), interpolation=cv2.INTER_AREA)
    box = NosePose()(photo).boxes[0]
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", 25, width=256, height=300, bit_rate=4_000_000)
        for index in range(FRAMES):
            pixels = np.roll(photo, STEP * index, 1) * (1 if index == 3 else 0.7)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels.astype(np.uint8))))
        container.mux(stream.encode())
    lines = [",".join(map(str, [i, *box + STEP * i * np.array([1, 0, 1, 0])])) for i in (0, 2, 5)]
    path.with_suffix(".csv").write_text("\n".join(["frame,x1,y1,x2,y2", "1,,,,", *lines]))
    return path


def test_it_follows_loses_and_finds_again(tracker):
    tracker.start(*scene(0))
    first = tracker.classifier.layers[0].weight.clone()
    for time in range(1, 13):
        rgb, true = scene(time)
        assert coefficient(tracker.follow(rgb), true) > 0.6
    assert not first.equal(tracker.classifier.layers[0].weight)
    assert all(tracker.follow(np.full_like(rgb, 90)) is None for _ in range(3))
    rgb, true = scene(16)
    *_, found = (tracker.follow(rgb) for _ in range(4))
    assert coefficient(found, true) > 0.6


def test_regression_pulls_a_box_onto_the_target(tracker):
    rgb, box = scene(0)
    tracker.start(rgb, box)
    off = box[None] + [2.5, -2, 2.5, -2]
    [moved] = tracker.regressor(tracker.encoder.view(rgb, box, 4).describe(off), off)
    assert box_centres(moved) == pytest.approx(box_centres(box), abs=1)


def test_a_start_forgets_and_a_box_keeps_its_shape(tracker):
    (rgb, box), (later, _) = scene(0), scene(1)
    found = []
    for _ in range(2):
        tracker.start(rgb, box + np.array([0, -3, 0, 3]))
        found.append(tracker.follow(later))
    assert found[0] == pytest.approx(found[1])
    width, height = found[0][2:] - found[0][:2]
    assert height / width == pytest.approx(30 / 24)


def test_metrics_count_a_missing_box_as_a_miss_and_skip_unlabelled_frames():
    box, none = [0, 0, 100, 100], [np.nan] * 4
    clip = Clip(None, np.array([box, box, box, box, none, none]), np.arange(6) == 5)
    found = np.array([box, [40, 0, 140, 100], [30, 30, 70, 70], none, box, none])
    assert tracking_metrics([Run(clip, "mdnet", "best", 0, found)]) == pytest.approx(
        {"hit_rate": 50, "auc": (100 + 60 + 16) / 4, "precision": 50}
        | {"no_box_when_hidden": 100, "with_box": 400 / 6, "frames": 6}
    )


def test_both_trackers_are_scored_from_both_starts(clip, tmp_path):
    metrics = evaluate(tmp_path, *TASK, f"clips={clip.parent}")
    for name in "default_best", "default_first", "mdnet_best", "mdnet_first":
        assert metrics[f"{name}/hit_rate"] == metrics[f"{name}/precision"] == 100
        assert metrics[f"{name}/model_labelled_frames"] == 3
    table = rows(tmp_path / "predictions.csv")
    assert len(table) == 4 * FRAMES
    starts = {row["start"]: int(row["start_frame"]) for row in table}
    assert starts["first"] < starts["best"] == 3
    assert {row["labels"] for row in table if row["coefficient"]} == {"model-labelled"}
    plots = {path.stem for path in (tmp_path / "plots").iterdir()}
    assert plots == {"coefficient_curves", "precision_curves", "frames_1"}


def test_a_clip_without_labels_is_tracked_but_not_scored(clip, tmp_path):
    (own := tmp_path / "own.mp4").write_bytes(clip.read_bytes())
    metrics = evaluate(tmp_path / "run", *TASK, f"clips={own}", "trackers=mdnet", "starts=best")
    assert "mdnet_best/hit_rate" not in metrics
    first, *_, last = rows(tmp_path / "run/predictions.csv")
    assert float(last["x1"]) - float(first["x1"]) == pytest.approx(STEP * (FRAMES - 1), abs=5)
    assert abs(float(last["yaw"])) < 45
    with pytest.raises(InputError, match="no video here has a same-named"):
        clips.read(tmp_path)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("6,1,1,9,9", "row 2: frame is '6', but own.mp4 has frames 0 to 5"),
        ("0.5,1,1,9,9", "frame is '0.5'"),
        ("0,1,1,9,9\n0,1,1,9,9", "row 3: frame 0 is labelled twice"),
        ("0,500,1,509,9", "outside the 256×300 frame"),
        ("0,20,20,9,9", "empty or reversed"),
        ("0,1,1,9,9,maybe", "nose_hidden is 'maybe'"),
        ("0,,,,,1", "no nose boxes"),
    ],
)
def test_bad_labels_are_refused(clip, tmp_path, lines, message):
    (tmp_path / "own.mp4").write_bytes(clip.read_bytes())
    (tmp_path / "own.csv").write_text(f"frame,x1,y1,x2,y2,nose_hidden\n{lines}")
    with pytest.raises(InputError, match=message):
        clips.read(tmp_path)


@pytest.mark.parametrize(
    "option", ["trackers=kcf", "pose_score.full=120", "clips=nowhere", "model.backbone=test_vit"]
)
def test_bad_options_are_named(option, clip, tmp_path):
    with pytest.raises(InputError, match=option.partition("=")[2]):
        evaluate(tmp_path, *TASK, f"clips={clip}", option)
