"""`nosepose app` in headless Chromium. Every test also fails on any outside request."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.clips import portrait_frames, predict, write_clip
from tests.support import PORTRAIT, ROOT, rows

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
PATIENCE = 90  # seconds, for a busy machine
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="put chromium on PATH, or in $CHROMIUM"
)

# The command, with every connection and look-up that it starts noted and refused. It first tries
# one on a port of its own, to show that the watch works.
WATCHED_COMMAND = """
import socket, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        print("outgoing:", event, file=sys.stderr, flush=True)
        raise ConnectionRefusedError

sys.addaudithook(watch)
with socket.create_server(("127.0.0.1", 0)) as own, socket.socket() as probe:
    try:
        probe.connect(own.getsockname())
    except ConnectionRefusedError:
        pass
sys.modules["torch"] = None
from nosepose.cli.main import main
main()
"""
QUIET_LOG = "outgoing: socket.connect\n"
# The page's policy stops a request before Playwright can see it, so those are noted too.
NOTE_REFUSALS = "addEventListener('securitypolicyviolation', (e) => noteOutside(e.blockedURI))"
DROP_ON_THE_HEADING = """(count) => {
    const dataTransfer = new DataTransfer();
    for (let n = 0; n < count; n++) dataTransfer.items.add(new File(["words"], `${n}.jpg`));
    const drop = new DragEvent("drop", { dataTransfer, bubbles: true });
    document.querySelector("h1").dispatchEvent(drop);
}"""


def eventually(condition, page):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        page.wait_for_timeout(100)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    temporary, log = tmp_path_factory.mktemp("server"), tmp_path_factory.mktemp("log") / "stderr"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    leftovers = {"GRADIO_ANALYTICS_ENABLED": "True", "GRADIO_ALLOWED_PATHS": str(log.parent)}
    with (
        log.open("w") as stderr,
        subprocess.Popen(
            [sys.executable, "-c", WATCHED_COMMAND, "app", "--no-browser", f"--port={port}"],
            cwd=ROOT,
            env=os.environ | leftovers | {"TMPDIR": str(temporary)},
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        ) as process,
    ):
        try:
            address = f"http://127.0.0.1:{port}"
            assert address in process.stdout.readline(), log.read_text()
            yield SimpleNamespace(
                address=address,
                process=process,
                log=log,
                temporary=temporary,
                files=lambda: sorted(n for _, _, names in os.walk(temporary) for n in names),
            )
        finally:
            process.kill()


@pytest.fixture(scope="module")
def browser(server, tmp_path_factory):
    assert CHROMIUM, "CI must install chromium"
    film = tmp_path_factory.mktemp("camera") / "film.mjpeg"
    Image.fromarray(portrait_frames(1)[0]).rotate(-20).save(film, "JPEG", quality=92)
    flags = [
        "--disable-gpu",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={film}",
    ]
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        context, outside, errors = chromium.new_context(permissions=["camera"]), [], []
        context.set_default_timeout(PATIENCE * 1000)
        elsewhere = re.compile(f"^(?!(blob:)?(http|ws){re.escape(server.address[4:])}/)")
        context.route(elsewhere, lambda route: (outside.append(route.request.url), route.abort()))
        context.route_web_socket(elsewhere, lambda route: outside.append(route.url))
        context.expose_function("noteOutside", lambda address: outside.append(address))
        context.add_init_script(NOTE_REFUSALS)
        context.on("weberror", lambda error: errors.append(error.error))
        yield SimpleNamespace(context=context, outside=outside, errors=errors)
        chromium.close()


@pytest.fixture
def page(server, browser):
    page = browser.context.new_page()
    page.goto(server.address)
    page.wait_for_function("window.noseposeChoices")
    yield page
    page.close()
    assert not browser.outside and not browser.errors
    assert server.log.read_text() == QUIET_LOG


def drop(page, *files):
    page.locator("#drop input[type=file]").set_input_files(files)


def download(page, path):
    with page.expect_download() as started:
        page.get_by_role("link", name="Download the table").click()
    started.value.save_as(path)
    return path


def test_files_give_drawings_and_the_table_and_are_deleted(server, page, tmp_path, monkeypatch):
    name = "=<img src=x onerror=alert(1)> ${7*7} {{x}} #%20é.heic"
    Image.open(PORTRAIT).resize((256, 300)).save(tmp_path / name)
    write_clip(tmp_path / "clip.mp4", portrait_frames(8))
    (tmp_path / "notes.txt").write_text("words")
    monkeypatch.chdir(tmp_path)
    predict(name, "clip.mp4", "--out=plain.csv")
    predict(name, "clip.mp4", "--out=more.csv", "--positions")

    drop(page, name, "clip.mp4", "notes.txt")

    expect(page.locator(".card h2")).to_have_text([name, "clip.mp4", "notes.txt"])
    expect(page.locator(".card").last.get_by_role("alert")).to_contain_text("Not a photo")
    expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 256)
    expect(page.locator(".card video")).to_have_js_property("videoWidth", 320)
    page.wait_for_function("document.querySelector('.plot').naturalWidth > 0")
    assert download(page, tmp_path / "got.csv").read_bytes() == Path("plain.csv").read_bytes()

    link = page.get_by_role("link", name="Download the table")
    earlier = link.get_attribute("href")
    page.get_by_label("Position in mm").check()
    expect(link).not_to_have_attribute("href", earlier)
    assert download(page, tmp_path / "got.csv").read_bytes() == Path("more.csv").read_bytes()
    assert page.request.get(server.address + earlier).status == 404

    page.get_by_role("button", name="Clear and delete").click()
    expect(page.locator("#results .card")).to_have_count(0)
    assert not server.files()

    with Path("<b>huge.mp4").open("wb") as huge:
        huge.truncate(2 * 2**30 + 1)
    drop(page, "<b>huge.mp4")
    expect(page.get_by_role("alert")).to_contain_text("<b>huge.mp4 is over the limit of 2 GB")
    page.evaluate(DROP_ON_THE_HEADING, 101)
    expect(page.get_by_role("alert")).to_contain_text("101 files are over the limit of 100")
    assert not server.files()
    page.evaluate(DROP_ON_THE_HEADING, 2)
    expect(page.locator(".card h2")).to_have_text(["0.jpg", "1.jpg"])

    page.get_by_role("button", name="Try an example").click()
    expect(page.locator(".card h2")).to_have_text(["grace_hopper.jpg"])
    assert server.files()
    bystander = page.context.new_page()
    page.close()
    eventually(lambda: not server.files(), bystander)
    bystander.close()


def test_the_webcam_is_tracked_live(server, page, tmp_path):
    page.get_by_role("tab", name="Webcam").click()
    roll = page.locator("[data-angle=roll]")
    page.get_by_role("button", name="Start the camera").click()
    expect(roll).to_have_text(re.compile(r"\+[12]\d°"))
    page.get_by_role("button", name="Set neutral").click()
    expect(roll).to_have_text(re.compile(r"^[+−]?[01]°"))
    page.get_by_role("button", name="Stop").click()

    table = rows(download(page, tmp_path / "got.csv"))
    assert [(row["source"], row["frame"], row["id"]) for row in table] == [
        ("webcam", str(frame), "0") for frame in range(len(table))
    ]
    assert float(table[0]["roll"]) > 10 > abs(float(table[-1]["roll"]))
    assert server.files() == ["poses.csv", "webcam.angles.png"]

    page.get_by_role("button", name="Start the camera").click()
    expect(page.locator("#camera").get_by_role("status")).to_contain_text("1 nose")
    page.get_by_role("tab", name="Photos and videos").click()  # which must stop the camera
    expect(page.locator("#camera [data-part=result] .card")).to_be_attached()

    page.get_by_role("tab", name="Webcam").click()
    page.context.clear_permissions()
    page.context.grant_permissions([])
    page.get_by_role("button", name="Start the camera").click()
    expect(page.locator("#camera").get_by_role("alert")).to_contain_text("camera is blocked")


def test_the_watch_sees_outside_requests(server, browser):
    with socket.create_server(("127.0.0.1", 0)) as stand_in:
        elsewhere = f"http://127.0.0.1:{stand_in.getsockname()[1]}/"
        page = browser.context.new_page()
        page.evaluate("(address) => { new Image().src = address }", elsewhere + "aborted")
        eventually(lambda: browser.outside, page)
        page.goto(f"{server.address}/robots.txt")
        page.evaluate("(address) => { new Image().src = address }", elsewhere + "refused")
        eventually(lambda: len(browser.outside) == 2, page)
        page.close()
    assert browser.outside == [elsewhere + "aborted", elsewhere + "refused"]
    browser.outside.clear()


def test_stopping_deletes_everything(server, page):
    """The last test, since it ends the server."""
    assert page.request.get(f"{server.address}/gradio_api/file={server.log}").status == 403
    drop(page, PORTRAIT)
    expect(page.locator(".card img")).to_be_visible()
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(PATIENCE) == 0
    assert not list(server.temporary.iterdir())
