"""The page's parts, without a browser."""

import io
import socket
import struct
import sys
from concurrent.futures import CancelledError
from contextlib import contextmanager

import numpy as np
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from PIL import Image
from starlette.websockets import WebSocketDisconnect

from nosepose import InputError, NosePose
from nosepose.app.analysis import analyse
from nosepose.app.cards import Card, render
from nosepose.app.choices import Choices
from nosepose.app.guard import OwnPageOnly
from nosepose.app.routes import MOST_FILES, Routes
from nosepose.app.visits import Job, Storage, Upload, Visit
from nosepose.media.video import Video
from tests.clips import (
    Nose,
    ScriptedModel,
    cut_short,
    invoke,
    overwrite,
    portrait_frames,
    predict,
    scene,
    write_clip,
    write_exact,
)
from tests.support import PORTRAIT, file_size_limit, rows


@pytest.fixture(scope="module")
def model():
    return NosePose()


@pytest.fixture
def storage(tmp_path):
    return Storage(tmp_path.resolve())


def stored(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def analysed(model, folder, names, choices=None, job=None):
    job = job or Job(folder)
    job.folder = folder / "run"
    with job.working():
        return analyse(model, [Upload(n, folder / n) for n in names], choices or Choices(), job)


@pytest.mark.parametrize(
    ("choices", "flags"),
    [
        (Choices(), ""),
        (Choices("table", "two-way", ["quality"]), "--landmarks --two-way --quality"),
        (Choices("off", "off", ["positions"]), "--no-smooth --positions"),
    ],
)
def test_the_table_is_that_of_predict(model, tmp_path, monkeypatch, choices, flags):
    photo, exif = Image.open(PORTRAIT).resize((256, 300)), Image.Exif()
    exif[0x0112] = 6
    photo.rotate(90, expand=True).save(tmp_path / "sideways.jpg", exif=exif)
    photo.save(tmp_path / "=phone.heic")
    Image.new("RGB", (64, 64)).save(tmp_path / "blank.png")
    write_clip(tmp_path / "turned.mov", [np.rot90(f, -1) for f in portrait_frames(6)], rotation=90)
    names = ["sideways.jpg", "turned.mov", "=phone.heic", "blank.png"]
    monkeypatch.chdir(tmp_path)
    assert not predict(*names, "--out", "cli.csv", *flags.split()).exit_code
    assert not predict(*names, "--out=theirs.csv", "--format=openface", *flags.split()).exit_code

    cards = analysed(model, tmp_path, names, choices)

    assert (tmp_path / "run/poses.csv").read_bytes() == (tmp_path / "cli.csv").read_bytes()
    openface = (tmp_path / "run/poses-openface.csv").read_bytes()
    assert openface == (tmp_path / "theirs.csv").read_bytes()
    assert [len(card.noses) for card in cards] == [1, 0, 1, 0]
    assert (cards[1].frames, cards[1].frames_with_a_nose, cards[1].ids) == (6, 6, {0})
    assert Image.open(cards[0].drawing).size == photo.size


def test_bad_files_get_a_cause_and_the_rest_still_run(model, tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "words.mp4").write_text("not a video")
    cut_short(write_clip(tmp_path / "cut.mp4", portrait_frames(30), g=2), 0.6)
    (tmp_path / "good.jpg").write_bytes(PORTRAIT.read_bytes())

    cards = analysed(model, tmp_path, ["empty.jpg", "words.mp4", "cut.mp4", "good.jpg"])

    empty, words, cut, good = cards
    assert "empty" in empty.problem and "video" in words.problem and not good.problem
    assert "are kept" in cut.problem and cut.drawing.is_file() and cut.motion.plot.is_file()
    sources = [row["source"] for row in rows(tmp_path / "run/poses.csv")]
    assert sources == ["cut.mp4"] * cut.frames + ["good.jpg"] and 0 < cut.frames < 30
    page = render(cards, tmp_path / "run")
    assert "2 of 4 files read" in page and str(tmp_path) not in page


def test_a_damaged_video_keeps_its_rows_past_the_damage(model, tmp_path):
    overwrite(write_clip(tmp_path / "a.mp4", portrait_frames(30), g=2), 0.5, bytes(2000))
    (card,) = analysed(model, tmp_path, ["a.mp4"])
    assert card.problem.startswith("Damaged from") and card.drawing.is_file()
    assert float(rows(tmp_path / "run/poses.csv")[-1]["time"]) == 29 / 25


class WatchedJob(Job):
    """Notes each share that is reported, and calls `act` from `share` on."""

    def __init__(self, parent, share=2, act=None):
        self.shares, self._share, self._act = [], share, act
        super().__init__(parent)

    def __setattr__(self, name, value):
        if name == "progress" and value:
            self.shares.append(value[0])
            if value[0] >= self._share:
                self._act(self)
        super().__setattr__(name, value)


def stop(job):
    job.stopped = True


def shaking(path, frames=50):
    """The nose is best shown in the middle, so two-way tracking has frames on both sides."""
    yaws = 10 * np.sin(np.arange(frames) / 25 * 4 * np.pi)
    scores = 1 - 0.004 * np.abs(np.arange(frames) - frames // 2)
    noses = (Nose(100, yaw=round(y), score=s) for y, s in zip(yaws, scores, strict=True))
    return write_exact(path, map(scene, noses))


PASSES = {"live": Choices(), "people": Choices(people=1), "two-way": Choices(smoothing="two-way")}


@pytest.fixture
def unplotted(monkeypatch):
    """Plots take longer than the scripted clips."""
    monkeypatch.setattr(Card, "summarise", lambda *_: None)


@pytest.mark.parametrize(
    ("mode", "share"),
    [("live", 0.25), ("people", 0.1), *(("two-way", share) for share in (0.1, 0.2, 0.3, 0.4))],
)
def test_stopping_keeps_the_frames_so_far_in_any_pass(tmp_path, unplotted, mode, share):
    shaking(tmp_path / "a.mkv")
    job, choices = WatchedJob(tmp_path, share, stop), PASSES[mode]

    cut, never = analysed(ScriptedModel(), tmp_path, ["a.mkv", "b.mkv"], choices, job)

    assert 5 < cut.frames < 50 and "Stopped at" in cut.note and not cut.problem
    assert [int(row["frame"]) for row in rows(job.folder / "poses.csv")] == [*range(cut.frames)]
    assert len([*Video(cut.drawing)]) == cut.frames == cut.frames_with_a_nose
    assert never.note == "Stopped before this file." and job.shares == sorted(job.shares)


@pytest.mark.parametrize("mode", PASSES)
def test_the_bar_grows_evenly_to_its_end(tmp_path, unplotted, mode):
    shaking(tmp_path / "a.mkv")
    job = WatchedJob(tmp_path)
    analysed(ScriptedModel(), tmp_path, ["a.mkv"], PASSES[mode], job)
    assert 0 <= np.diff(job.shares).min() <= np.diff(job.shares).max() < 0.05
    assert job.shares[-1] > 0.95 > job.shares[-10]


def test_discarding_ends_a_run_and_deletes_what_it_wrote_last(tmp_path):
    shaking(tmp_path / "a.mkv")
    job = WatchedJob(tmp_path, 0.1, Job.discard)
    with pytest.raises(CancelledError):
        analysed(ScriptedModel(), tmp_path, ["a.mkv"], Choices(smoothing="two-way"), job)
    assert job.shares[-1] < 0.15 and not job.folder.exists()


def test_a_shake_is_counted_and_shaded_and_people_leaves_photos_alone(tmp_path):
    shaking(tmp_path / "a.mkv")
    Image.fromarray(scene(Nose(60), Nose(160), Nose(260))).save(tmp_path / "three.png")

    video, photo = analysed(ScriptedModel(), tmp_path, ["a.mkv", "three.png"], Choices(people=2))

    assert [(person["id"], person["shakes"]) for person in video.motion.people] == [(0, 1), (1, 0)]
    assert 'data-heading="Shakes">1<' in render([video], tmp_path / "run")
    assert (video.frames, video.frames_with_a_nose, len(photo.noses)) == (50, 50, 3)
    plot = np.asarray(Image.open(video.motion.timeline.path).convert("RGB"))
    yaw_panel, _, roll_panel = (np.median(part, (0, 1)) for part in np.array_split(plot, 3))
    assert yaw_panel[2] > yaw_panel[0] and (roll_panel == 255).all()


def test_a_visit_holds_only_its_latest_files(storage, tmp_path):
    mine, theirs = Visit(storage), Visit(storage)
    for visit, number, name in (theirs, 1, "theirs"), (mine, 1, "first"), (mine, 2, "second"):
        with visit.job("uploads", number).working() as folder:
            (folder / name).touch()
    assert stored(tmp_path) == ["second", "theirs"] and not mine.job("uploads", 1)
    mine.discard()
    assert stored(tmp_path) == ["theirs"]


VISIT = "127.0.0.1:7860/visits/token"
LIVE = f"ws://{VISIT}/webcam/1"


@contextmanager
def visiting(model, storage):
    """In this process: no socket is opened."""
    site = FastAPI()
    site.get("/")(lambda: "page")
    site.include_router(Routes({"both": model}, storage))
    with (
        TestClient(OwnPageOnly(site), "http://127.0.0.1:7860") as client,
        client.websocket_connect(f"ws://{VISIT}") as tab,
    ):
        assert tab.receive_json() == {"known": False}
        yield client, tab


def webcam_cards(tab):
    while not (html := tab.receive_json()["jobs"]["webcam"]["html"]):
        pass
    return html


def test_uploads_are_refused_when_late_or_too_many_and_never_named_by_the_page(
    model, storage, tmp_path
):
    with visiting(model, storage) as (client, _):

        def put(number, place, visit=VISIT):
            address = f"http://{visit}/uploads/{number}/{place}"
            return client.put(address, params={"name": "../up.jpg"}, content=b"1").status_code

        assert (put(2, 0), put(1, 0), put(2, 0, f"{VISIT}2")) == (200, 410, 410)
        assert put(2, MOST_FILES) == 413
        (kept,) = tmp_path.rglob("*.jpg")
        assert kept.parent.parent == storage.uploads and kept.name != "up.jpg"
        with file_size_limit(0):
            assert put(2, 1) == 507
        assert stored(tmp_path) == [kept.name]


def send(camera, rgb, time, answered=True):
    jpeg = io.BytesIO()
    Image.fromarray(rgb).save(jpeg, "JPEG", quality=92)
    camera.send_bytes(struct.pack("<d", time) + jpeg.getvalue())
    if not answered:
        return camera.receive()
    answer = camera.receive_json()
    assert Image.open(io.BytesIO(camera.receive_bytes())).size == rgb.shape[1::-1]
    return answer


def test_each_camera_has_its_own_tracker(model, storage):
    tilted = np.asarray(Image.fromarray(portrait_frames(1)[0]).rotate(-20))
    with (
        visiting(model, storage) as (client, _),
        client.websocket_connect(f"ws://{VISIT}2") as other_tab,
    ):
        other_tab.receive_json()
        with (
            client.websocket_connect(LIVE) as one,
            client.websocket_connect(f"ws://{VISIT}2/webcam/1") as other,
        ):
            for camera in one, other:
                camera.send_json([])
            one.send_text("neutral")
            (zeroed,) = send(one, tilted, 100)["noses"]
            (plain,) = send(other, tilted, 0)["noses"]  # a shared tracker would refuse this time
            assert zeroed["roll"] == 0 and plain["roll"] > 10


def test_a_bad_frame_ends_the_run_with_its_table(model, storage):
    with visiting(model, storage) as (client, tab), client.websocket_connect(LIVE) as camera:
        camera.send_json(["off", "off"])
        send(camera, portrait_frames(1)[0], 0)
        ending = send(camera, np.zeros((8, 1281, 3), np.uint8), 1, answered=False)
        assert ending["type"] == "websocket.close"
        assert "frame 1 is no JPEG of up to 1280 px" in webcam_cards(tab)
        assert [row["frame"] for row in rows(*storage.results.glob("*/poses.csv"))] == ["0"]


def test_a_full_disk_ends_the_run_with_its_rows_so_far(model, storage, capsys):
    (frame,) = portrait_frames(1)
    with visiting(model, storage) as (client, tab), client.websocket_connect(LIVE) as camera:
        camera.send_json(["off", "off"])
        send(camera, frame, 0)
        (table,) = storage.results.glob("*/poses.csv")
        assert str(table) in capsys.readouterr().out and len(rows(table)) == 1  # had it been killed
        with file_size_limit(table.stat().st_size + 9):
            send(camera, frame, 1)
            send(camera, frame, 2, answered=False)
        card = webcam_cards(tab)
        assert "ended early: poses.csv: File too large" in card and "Download the table" in card
        assert [row["frame"] for row in rows(table)] == ["0"]


def test_a_model_of_yaw_alone_shows_dashes(tmp_path):
    Image.fromarray(scene(Nose(100, yaw=-30))).save(tmp_path / "nose.png")
    cards = analysed(ScriptedModel(("yaw",)), tmp_path, ["nose.png"], Choices("off"))
    page = render(cards, tmp_path / "run")
    assert ">−30.0°</td>" in page and page.count(">–</td>") == 3 and "OpenFace" not in page


def test_only_our_own_page_is_answered(model, storage):
    with visiting(model, storage) as (site, _):
        answer = site.get("/", headers={"origin": "http://127.0.0.1:7860"})
        assert answer.json() == "page" and answer.headers["cache-control"] == "no-store"
        assert "default-src 'self'" in answer.headers["content-security-policy"]
        others = {"origin": "http://127.0.0.1:8000"}, {"origin": "null"}, {"host": "a.invalid"}
        for headers in others:
            assert site.get("/", headers=headers).status_code == 403
            with pytest.raises(WebSocketDisconnect), site.websocket_connect(LIVE, headers=headers):
                pass


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with pytest.raises(InputError, match=f"--port {port}: .*choose another"):
            invoke("app", "--port", port)


def test_a_missing_extra_gives_the_install_line(monkeypatch):
    for name in "nosepose.app.launch", "nosepose.app.guard":
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setitem(sys.modules, "starlette.datastructures", None)
    assert 'pip install ".[app]"' in invoke("app").output
