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

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from nosepose.app.routes import GRACE
from nosepose.geometry.boxes import overlap_areas
from tests.app.relay import Relay
from tests.clips import invoke, portrait_frames, predict, write_clip
from tests.support import PORTRAIT, ROOT, rows

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
PATIENCE = 90  # seconds, for a busy machine
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="put chromium on PATH, or in $CHROMIUM"
)

# The command, with every connection and look-up that it starts noted and refused. It first tries
# one on a port of its own, to show that the watch works. SIGUSR1 ends its patience with
# broken connections.
WATCHED_COMMAND = """
import signal, socket, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        print("outgoing:", event, file=sys.stderr, flush=True)
        raise ConnectionRefusedError
    if event == "import" and arguments[0] == "torch":
        raise ModuleNotFoundError("torch")

sys.addaudithook(watch)
with socket.create_server(("127.0.0.1", 0)) as own, socket.socket() as probe:
    try:
        probe.connect(own.getsockname())
    except ConnectionRefusedError:
        pass
signal.signal(signal.SIGUSR1, lambda *_: setattr(sys.modules["nosepose.app.routes"], "GRACE", 0))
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
BOXES = """(parts) => parts.map((part) => part.getBoundingClientRect())
    .map(({ left, top, right, bottom }) => [left, top, right, bottom])"""
TEXT_SPANS = """(cells) => cells.map((cell) => {
    const text = new Range();
    text.selectNodeContents(cell);
    const { left, right } = text.getBoundingClientRect();
    return [left, right];
})"""
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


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
        Relay(port) as relay,
    ):
        try:
            assert f"http://127.0.0.1:{port}" in process.stdout.readline(), log.read_text()
            yield SimpleNamespace(
                address=f"http://127.0.0.1:{relay.port}",
                relay=relay,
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
        context, outside, errors = chromium.new_context(viewport=DESKTOP), [], []
        context.set_default_timeout(PATIENCE * 1000)
        elsewhere = re.compile(f"^(?!(blob:)?(http|ws){re.escape(server.address[4:])}/)")
        context.route(elsewhere, lambda route: (outside.append(route.request.url), route.abort()))
        context.route_web_socket(elsewhere, lambda route: outside.append(route.url))
        context.expose_function("noteOutside", lambda address: outside.append(address))
        context.add_init_script(NOTE_REFUSALS)
        context.on("weberror", lambda error: errors.append(error.error))
        yield SimpleNamespace(context=context, outside=outside, errors=errors)
        chromium.close()


def opened(server, browser):
    page = browser.context.new_page()
    page.goto(server.address)
    expect(page.locator("#drop input")).to_be_enabled()
    return page


@pytest.fixture(scope="module")
def shared_page(server, browser):
    return opened(server, browser)


@pytest.fixture
def page(server, browser, shared_page):
    """As if new, since loading it takes longer than most tests."""
    page = shared_page
    yield page
    server.relay.mend()
    page.set_viewport_size(DESKTOP)
    page.get_by_role("tab", name="Photos and videos").click()
    press(page, "Clear and delete")
    for name in "Drawn", "Live", "Both":
        page.get_by_label(name, exact=True).check()
    for name in "Position in mm", "Face quality":
        page.get_by_label(name).uncheck()
    eventually(lambda: not server.files(), page)
    assert not browser.outside and not browser.errors
    assert server.log.read_text() == QUIET_LOG


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    face = np.asarray(Image.open(PORTRAIT).crop((150, 110, 380, 350)).resize((115, 120)))
    group = np.pad(np.tile(face, (3, 4, 1)), ((0, 300), (0, 500), (0, 0)))  # up to two edges
    Image.fromarray(group).save(folder / "group.jpg", quality=92)
    write_clip(folder / "group.mp4", [group[:360, :460]] * 4)
    write_clip(folder / "clip.mp4", portrait_frames(26))
    write_clip(folder / "long.mp4", portrait_frames(1) * 3000, preset="ultrafast")
    (folder / "large.jpg").write_bytes(PORTRAIT.read_bytes() + bytes(2 * Relay.BEFORE_STALLING))
    return folder


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def drop(page, *files):
    page.locator("#drop input[type=file]").set_input_files(files)


def drag_in(page, *paths):
    """As from the file manager, which a script in the page cannot do for a folder."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [*map(str, paths)], "dragOperationsMask": 1}
    for kind in "dragEnter", "dragOver", "drop":
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 600, "y": 300, "data": data})
    session.detach()


def download(page, path, link="Download the table"):
    with page.expect_download() as started:
        page.get_by_role("link", name=link).click()
    started.value.save_as(path)
    return path


def boxes(page, selector):
    return np.array(page.locator(selector).evaluate_all(BOXES))


def titles(page):
    return page.locator("#results h2")


def test_files_give_drawings_and_the_table_and_are_deleted(server, page, tmp_path, monkeypatch):
    name = "=<img src=x onerror=alert(1)> ${7*7} {{x}} #%20é.heic"
    Image.open(PORTRAIT).resize((256, 300)).save(tmp_path / name)
    write_clip(tmp_path / "clip.mp4", portrait_frames(8))
    (tmp_path / "notes.txt").write_text("words")
    monkeypatch.chdir(tmp_path)
    predict(name, "clip.mp4", "--out=plain.csv")
    predict(name, "clip.mp4", "--out=more.csv", "--view=nose", "--format=openface")

    drop(page, name, "clip.mp4", "notes.txt")

    expect(page.locator(".card h2")).to_have_text([name, "clip.mp4", "notes.txt"])
    expect(page.locator(".card").last.get_by_role("alert")).to_contain_text("Not a photo")
    expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 256)
    expect(page.locator(".card video")).to_have_js_property("videoWidth", 320)
    page.wait_for_function("document.querySelector('.plot').naturalWidth > 0")
    assert download(page, tmp_path / "got.csv").read_bytes() == Path("plain.csv").read_bytes()

    link = page.get_by_role("link", name="Download the table")
    earlier = link.get_attribute("href")
    page.get_by_label("Nose", exact=True).check()
    expect(link).not_to_have_attribute("href", earlier)
    theirs = download(page, tmp_path / "got.csv", "In OpenFace's format")
    assert theirs.read_bytes() == Path("more.csv").read_bytes()
    assert page.request.get(server.address + earlier).status == 404

    page.get_by_role("button", name="Clear and delete").click()
    expect(page.locator("#results .card")).to_have_count(0)
    eventually(lambda: not server.files(), page)

    with Path("<b>huge.mp4").open("wb") as huge:
        huge.truncate(2 * 2**30 + 1)
    drop(page, "<b>huge.mp4")
    expect(page.get_by_role("alert")).to_contain_text("<b>huge.mp4 is over the limit of 2 GB")
    page.evaluate(DROP_ON_THE_HEADING, 101)
    expect(page.get_by_role("alert")).to_contain_text("over the limit of 100 files")
    assert not server.files()
    page.evaluate(DROP_ON_THE_HEADING, 2)
    expect(page.locator(".card h2")).to_have_text(["0.jpg", "1.jpg"])

    page.get_by_role("button", name="Try an example").click()
    expect(page.locator(".card h2")).to_have_text(["grace_hopper.jpg"])
    with page.expect_download() as started:
        page.get_by_role("link", name="Save the drawing").click()
    assert started.value.suggested_filename == "grace_hopper-drawn.jpg"


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_each_row_is_tied_to_its_face_and_shows_whole(page, media, tmp_path, screen):
    page.get_by_label("Position in mm").check()
    page.get_by_label("Face quality").check()
    page.set_viewport_size(screen)
    drop(page, media / "group.jpg")
    table = rows(download(page, tmp_path / "got.csv"))
    assert len(table) >= 12

    (photo,), faces, labels = (boxes(page, f".photo {part}") for part in ("img", "i", "b"))
    noses = np.array([[float(row[key]) for key in ("x1", "y1", "x2", "y2")] for row in table])
    noses = noses * (photo[2] - photo[0]) / 960 + np.tile(photo[:2], 2)
    assert (overlap_areas(noses, faces).argmax(1) == range(len(table))).all()
    assert (overlap_areas(labels + np.array([-1, -1, 1, 1]), faces).diagonal() > 0).all()
    assert (labels[:, :2] > photo[:2] - 1).all() and (labels[:, 3] - labels[:, 1] > 14).all()
    expect(page.locator(".photo b")).to_have_text([row["id"] for row in table])

    last, marked = page.locator("tr[data-id='11']"), re.compile("marked")
    page.locator(".photo i[data-id='1']").hover()
    expect(page.locator("tr.marked b")).to_have_text(["1"])
    page.locator(".photo b[data-id='11']").click()
    page.mouse.move(0, 0)
    expect(last).to_have_class(marked)
    expect(last).to_be_in_viewport(ratio=0.9)
    expect(last.locator("img")).to_have_js_property("naturalWidth", 128)
    page.locator("tr[data-id='10']").hover()
    expect(page.locator(".photo .marked")).to_have_text(["", "10"])
    expect(page.locator(".photo b.marked")).to_be_in_viewport()

    expect(last.locator("[data-heading='z, mm']")).to_have_text(f"{float(table[11]['z_mm']):.0f}")
    expect(last.locator("td").last).to_have_text(f"{float(table[11]['quality']):.3f}")
    assert boxes(page, "td")[:, 2].max() < boxes(page, "#results .card")[0, 2] < screen["width"]


def test_no_heading_runs_into_the_next_on_a_phone(page):
    page.set_viewport_size(PHONE)
    press(page, "Try an example")
    expect(page.locator(".numbers td")).to_have_count(4)
    words = page.locator(".numbers tr:first-child th").evaluate_all(TEXT_SPANS)
    assert (np.diff(np.ravel(words)) > 0).all()


def test_a_video_has_its_summary_and_a_plot_that_moves_it(page, media, tmp_path, monkeypatch):
    monkeypatch.chdir(media)
    predict("clip.mp4", f"--out={tmp_path}/poses.csv")
    invoke("summary", tmp_path / "poses.csv", f"--out={tmp_path}/summary.csv")
    drop(page, "clip.mp4")

    summary = rows(download(page, tmp_path / "got.csv", "Save the summary"))
    assert summary == rows(tmp_path / "summary.csv")
    expect(page.locator("[data-heading=Nods]")).to_have_text([summary[0]["nods"]])

    page.set_viewport_size(PHONE)
    page.locator(".plot").scroll_into_view_if_needed()
    ((left, top, right, bottom),), (plot,) = boxes(page, ".timeline input"), boxes(page, ".plot")
    page.mouse.click(left + 0.6 * (right - left), (top + bottom) / 2)
    video = page.locator("video")
    assert video.evaluate("(video) => video.currentTime") == pytest.approx(0.6, abs=0.02)
    inches = page.locator(".plot").evaluate("(plot) => plot.naturalWidth") / 240
    assert (plot[2] - plot[0]) / inches * 10 / 72 > 9.5  # pixels of its 10-point text
    assert boxes(page, "#options")[0, 3] < boxes(page, "#drop")[0, 1]


def test_the_number_of_people_is_kept_to(page, media):
    drop(page, media / "group.mp4")
    expect(page.locator(".numbers b").nth(11)).to_have_text("11")
    plot = page.locator(".plot")
    page.wait_for_function("document.querySelector('.plot').naturalWidth > 0")
    assert plot.evaluate("(plot) => plot.naturalHeight > 1.1 * plot.naturalWidth")  # its legend
    for choice, ids in ("2", ["0", "1"]), ("Everyone", []):
        page.get_by_label("People").click()
        page.get_by_role("option", name=choice, exact=True).click()
        expect(page.locator(".numbers b")).to_have_text(ids)


def test_a_long_video_can_be_stopped_by_keyboard(page, media, tmp_path):
    page.get_by_label("Two-way", exact=True).check()
    drop(page, media / "long.mp4")
    expect(page.get_by_text("Finding poses in long.mp4")).to_be_visible()
    page.wait_for_function("document.querySelector('#files progress').value > 0")
    page.get_by_role("button", name="Stop").press("Enter")
    expect(page.locator("#results .note")).to_contain_text("The frames up to there are kept")
    expect(page.locator("#results")).to_be_focused()
    frames = [int(row["frame"]) for row in rows(download(page, tmp_path / "got.csv"))]
    assert frames == [*range(len(frames))] and 1 < len(frames) < 3000


def test_no_drop_is_lost_and_an_upload_can_be_cleared(server, page, media, tmp_path):
    server.relay.stall_uploads()
    drop(page, media / "large.jpg")
    eventually(server.files, page)
    press(page, "Clear and delete")
    eventually(lambda: not server.files(), page)
    server.relay.mend()
    expect(page.locator("#files .card:visible")).to_have_count(0)

    for name in "trip/day 2/b.JPG", "trip/a.jpg", "trip/.hidden.jpg", "trip/a.txt", "empty/a.txt":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (64, 64)).save(tmp_path / name, "JPEG")
    server.relay.stall_uploads()
    drop(page, media / "large.jpg")
    page.get_by_role("tab", name="Webcam").click()
    drag_in(page, tmp_path / "trip", tmp_path / "empty", PORTRAIT)
    expect(page.get_by_role("alert")).to_have_text("empty holds no photos or videos.")
    server.relay.mend()
    names = ["large.jpg", "trip/a.jpg", "trip/day 2/b.JPG", PORTRAIT.name]
    expect(titles(page)).to_have_text(names)


def test_uploads_and_results_outlast_a_short_break(server, page, media, tmp_path):
    server.relay.stall_uploads()
    drop(page, media / "large.jpg")
    eventually(server.files, page)
    for _ in "in the upload", "after the run":
        server.relay.cut()
        expect(page.get_by_role("alert")).to_contain_text("connection to NosePose is broken")
        server.relay.mend()
        expect(page.get_by_role("alert")).to_have_count(0)
        assert rows(download(page, tmp_path / "got.csv"))[0]["id"] == "0"


def test_the_webcam_is_tracked_live(server, page, tmp_path):
    page.context.grant_permissions(["camera"])
    page.get_by_role("tab", name="Webcam").click()
    roll, toggle = page.locator("[data-angle=roll]"), page.locator("[data-part=toggle]")
    tilted, mark = re.compile(r"\+[12]\d°"), page.get_by_text("A neutral pose is set")
    edge = {"x": toggle.bounding_box()["width"] - 5, "y": 10}
    toggle.click(position=edge)
    expect(roll).to_have_text(tilted)
    page.mouse.down(click_count=2)  # the second half of a slow double click
    page.mouse.up(click_count=2)
    expect(toggle).to_have_text("Stop")
    expect(toggle).to_be_focused()
    press(page, "Set neutral")
    expect(roll).to_have_text(re.compile(r"^[+−]?[01]°"))
    expect(mark).to_be_visible()
    press(page, "Undo neutral")
    expect(roll).to_have_text(tilted)
    expect(mark).to_be_hidden()
    toggle.press("Enter")
    expect(page.locator("#camera h2")).to_have_text(["Webcam", "Webcam (neutral pose 1)"])
    expect(toggle).to_be_focused()

    table = rows(download(page, tmp_path / "got.csv"))
    assert [int(row["frame"]) for row in table] == [*range(len(table))]
    assert {(row["source"], abs(float(row["roll"])) > 10) for row in table} == {
        ("webcam", True),
        ("webcam (neutral pose 1)", False),
    }
    assert not [name for name in server.files() if not name.endswith((".csv", ".png"))]

    for interrupt in server.relay.cut, page.get_by_role("tab", name="Photos and videos").click:
        toggle.click()
        expect(page.locator("#camera").get_by_role("status")).to_contain_text("1 nose")
        interrupt()
        server.relay.mend()
        expect(page.locator("#camera h2")).to_have_text(["Webcam"])
    press(page, "Clear and delete")
    expect(page.locator("#camera h2")).to_have_count(0)
    eventually(lambda: not server.files(), page)

    page.get_by_role("tab", name="Webcam").click()
    page.context.clear_permissions()
    page.context.grant_permissions([])
    toggle.click()
    expect(page.locator("#camera").get_by_role("alert")).to_contain_text("camera is blocked")


def test_focus_shows_in_dark_mode(page):
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_class(re.compile("dark"))
    page.get_by_role("button", name="Options").focus()
    ring = """() => {
        const part = document.activeElement;
        const style = getComputedStyle(part.closest("label:has(> input), .secondary-wrap") ?? part);
        return style.outlineStyle == "solid" && +style.outlineColor.match(/\\d+/)[0] > 200;
    }"""
    for _ in range(10):  # through the options and the tabs to the buttons
        page.keyboard.press("Tab")
        eventually(lambda: page.evaluate(ring), page)  # the colour fades in


def test_closing_the_tab_deletes_its_files_even_after_a_break(server, browser, page):
    closing = opened(server, browser)
    server.relay.cut()
    expect(closing.get_by_role("alert")).to_be_visible()
    server.relay.mend()
    drop(closing, PORTRAIT)
    expect(titles(closing)).to_have_count(1)
    closing.close()
    closed = time.monotonic()
    eventually(lambda: not server.files(), page)
    assert time.monotonic() - closed < GRACE / 2


def test_a_long_break_deletes_everything_and_the_page_says_so(server, page):
    drop(page, PORTRAIT)
    expect(titles(page)).to_have_count(1)
    server.process.send_signal(signal.SIGUSR1)
    page.request.get(server.address)  # by when it has been handled
    server.relay.cut()
    eventually(lambda: not server.files(), page)
    server.relay.mend()
    expect(page.get_by_role("alert")).to_contain_text("have been deleted")
    expect(titles(page)).to_have_count(0)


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


def test_stopping_deletes_everything(server, shared_page):
    """The last test, since it ends the server."""
    page = shared_page
    assert page.request.get(f"{server.address}/gradio_api/file={server.log}").status == 403
    drop(page, PORTRAIT)
    expect(page.locator(".photo img")).to_be_visible()
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(PATIENCE) == 0
    assert not list(server.temporary.iterdir()) and server.log.read_text() == QUIET_LOG
    expect(page.get_by_role("alert")).to_contain_text("NosePose has stopped")
