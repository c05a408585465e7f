"""The page's parts, without a browser."""

import io
import json
import socket
import struct
import sys
import threading

import numpy as np
import pytest
from fastapi import FastAPI, WebSocket
from fastapi.testclient import TestClient
from PIL import Image
from starlette.websockets import WebSocketDisconnect

from nosepose import InputError, NosePose
from nosepose.app.analysis import analyse
from nosepose.app.cards import render
from nosepose.app.choices import Choices
from nosepose.app.guard import OwnPageOnly
from nosepose.app.live import live
from nosepose.app.visits import MOST_FILES, Storage, Upload, Visit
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


def analysed(model, folder, names, choices=None, report=lambda share: None):
    uploads = [Upload(name, folder / name) for name in names]
    return analyse(model, uploads, choices or Choices(), folder / "run", report)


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

    cards = analysed(model, tmp_path, names, choices)

    assert (tmp_path / "run/poses.csv").read_bytes() == (tmp_path / "cli.csv").read_bytes()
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
    assert "are kept" in cut.problem and cut.drawing.is_file() and cut.plot.is_file()
    sources = [row["source"] for row in rows(tmp_path / "run/poses.csv")]
    assert sources == ["cut.mp4"] * cut.frames + ["good.jpg"] and 0 < cut.frames < 30
    page = render(cards, tmp_path / "run")
    assert "2 of 4 files read" in page and str(tmp_path) not in page


def test_a_damaged_video_keeps_its_rows_past_the_damage(model, tmp_path):
    overwrite(write_clip(tmp_path / "a.mp4", portrait_frames(30), g=2), 0.5, bytes(2000))
    (card,) = analysed(model, tmp_path, ["a.mp4"])
    assert card.problem.startswith("Damaged from") and card.drawing.is_file()
    assert float(rows(tmp_path / "run/poses.csv")[-1]["time"]) == 29 / 25


def test_two_way_tracking_can_be_ended_in_its_first_pass(model, tmp_path):
    write_clip(tmp_path / "clip.mp4", portrait_frames(10))
    shares = []

    def report(share):
        shares.append(share)
        if share > 0.25:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        analysed(model, tmp_path, ["clip.mp4"], Choices(smoothing="two-way"), report)
    assert shares == sorted(shares) and not stored(tmp_path / "run")


def arrive(storage, *names):
    for name in names:
        (storage.arrivals / name).write_text(name)
    return [Upload(name, storage.arrivals / name) for name in names]


def test_a_visit_holds_only_its_latest_files(storage, tmp_path):
    mine, theirs = Visit(storage), Visit(storage)
    theirs.keep(arrive(storage, "theirs.jpg"))
    mine.keep(arrive(storage, "first.jpg"))
    with mine.running() as (folder, _):
        (folder / "poses.csv").touch()
    mine.keep(arrive(storage, "second.jpg", "second.jpg"))
    assert stored(tmp_path) == ["second.jpg", "theirs.jpg"]
    mine.clear()
    assert stored(tmp_path) == ["theirs.jpg"]


def test_clearing_ends_a_run_and_deletes_what_it_wrote_last(storage, tmp_path):
    visit = Visit(storage)
    clearing = threading.Thread(target=visit.clear)
    with visit.running() as (folder, stop):
        clearing.start()
        assert stop.wait(30)
        (folder / "late.jpg").touch()
    clearing.join()
    assert not stored(tmp_path)


def test_too_many_files_are_refused_and_deleted(storage, tmp_path):
    with pytest.raises(InputError, match="101 files are over the limit of 100"):
        Visit(storage).keep(arrive(storage, *map(str, range(MOST_FILES + 1))))
    assert not stored(tmp_path)


def test_a_file_that_was_not_uploaded_is_left_alone(storage, tmp_path):
    (tmp_path / "own.jpg").touch()
    with pytest.raises(InputError, match="did not arrive"):
        Visit(storage).keep([Upload("own.jpg", storage.arrivals / "../own.jpg")])
    assert (tmp_path / "own.jpg").exists()


def client(model, storage):
    """In this process: no socket is opened."""
    site = FastAPI()
    site.get("/")(lambda: "page")

    @site.websocket("/live")
    async def webcam(connection: WebSocket):
        await live(model, storage, connection)

    return TestClient(OwnPageOnly(site), "http://127.0.0.1:7860")


LIVE = "ws://127.0.0.1:7860/live"


def send(camera, rgb, time):
    jpeg = io.BytesIO()
    Image.fromarray(rgb).save(jpeg, "JPEG", quality=92)
    camera.send_bytes(struct.pack("<d", time) + jpeg.getvalue())
    answer = camera.receive_json()
    if "card" not in answer:
        assert Image.open(io.BytesIO(camera.receive_bytes())).size == rgb.shape[1::-1]
    return answer


def test_each_camera_has_its_own_tracker_and_leaves_nothing(model, storage, tmp_path):
    site, (frame,) = client(model, storage), portrait_frames(1)
    tilted = np.asarray(Image.fromarray(frame).rotate(-20))
    with site.websocket_connect(LIVE) as one, site.websocket_connect(LIVE) as other:
        for camera in one, other:
            camera.send_text(json.dumps(["drawn", "live", []]))
        one.send_text("neutral")
        (zeroed,) = send(one, tilted, 100)["noses"]
        (plain,) = send(other, tilted, 0)["noses"]  # a shared tracker would refuse this time
        assert zeroed["roll"] == 0 and plain["roll"] > 10
        for camera in one, other:
            camera.send_text("stop")
            assert "1 frame, 1 with a nose" in camera.receive_json()["card"]
        assert stored(tmp_path) == ["poses.csv"] * 2 + ["webcam.angles.png"] * 2
    assert not stored(tmp_path)


def test_a_bad_frame_ends_the_run_with_its_table(model, storage):
    with client(model, storage).websocket_connect(LIVE) as camera:
        camera.send_text(json.dumps(["off", "off", []]))
        send(camera, portrait_frames(1)[0], 0)
        card = send(camera, np.zeros((8, 1281, 3), np.uint8), 1)["card"]
        assert "frame 1 is no JPEG of up to 1280 px" in card
        assert [row["frame"] for row in rows(*storage.results.glob("*/poses.csv"))] == ["0"]


def test_a_full_disk_ends_the_run_with_its_rows_so_far(model, storage, capsys):
    (frame,) = portrait_frames(1)
    with client(model, storage).websocket_connect(LIVE) as camera:
        camera.send_text(json.dumps(["off", "off", []]))
        send(camera, frame, 0)
        (table,) = storage.results.glob("*/poses.csv")
        assert str(table) in capsys.readouterr().out and len(rows(table)) == 1  # had it been killed
        with file_size_limit(table.stat().st_size + 9):
            send(camera, frame, 1)
            card = send(camera, frame, 2)["card"]
        assert "ended early: poses.csv: File too large" in card and "Download the table" in card
        assert [row["frame"] for row in rows(table)] == ["0"]


def test_a_model_of_yaw_alone_shows_dashes(tmp_path):
    Image.fromarray(scene(Nose(100, yaw=-30))).save(tmp_path / "nose.png")
    cards = analysed(ScriptedModel(("yaw",)), tmp_path, ["nose.png"], Choices("off"))
    page = render(cards, tmp_path / "run")
    assert "<td>−30.0°</td>" in page and page.count("<td>–</td>") == 3


def test_only_our_own_page_is_answered(model, storage):
    site = client(model, storage)
    answer = site.get("/", headers={"origin": "http://127.0.0.1:7860"})
    assert answer.json() == "page" and answer.headers["cache-control"] == "no-store"
    assert "default-src 'self'" in answer.headers["content-security-policy"]
    for headers in {"origin": "http://127.0.0.1:8000"}, {"origin": "null"}, {"host": "a.invalid"}:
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
