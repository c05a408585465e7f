"""`nosepose predict` replaces no input, survives interruption, and resumes."""

import csv
import errno
import io
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from nosepose import InputError, NosePose
from nosepose.cli.main import app
from nosepose.inference.runtime import WEIGHTS
from nosepose.pipeline import inputs, journal, predictor
from nosepose.pipeline.inputs import gather
from nosepose.pipeline.options import Options
from nosepose.results.schema import CORE_COLUMNS as COLUMNS
from nosepose.results.tables import unguard
from tests.clips import portrait_frames, predict, write_clip
from tests.support import python, rows

RUN = ("in", "--out", "out/t.csv", "--draw", "out/drawn", "--threads", "1")
EARLIER = ",".join(COLUMNS) + "\nearlier.jpg\n"
FILES = ["0.bmp", "1.bmp", "2.mp4", "3.bmp", "4.mp4", "5.bmp"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, signals or POSIX names")


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder, frames = tmp_path_factory.mktemp("originals"), portrait_frames(8)
    for index, name in enumerate(FILES):
        if name.endswith(".mp4"):
            write_clip(folder / name, frames[index:])
        else:
            Image.fromarray(frames[index]).save(folder / name)
    return folder


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, originals):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(originals, "in")
    Path("out").mkdir()
    Path("out/t.csv").write_text(EARLIER)


@pytest.fixture
def no_plots(monkeypatch):
    """Matplotlib would take most of these tests' time."""
    monkeypatch.setattr(inputs.InputFile, "plot", property(lambda _: None, lambda *_: None))


@pytest.fixture
def worked(monkeypatch):
    """The names of the files that are worked on, rather than taken from the journal."""
    names, noting = [], journal.Journal.noting

    def spy(self, file, *rest):
        names.append(file.path.name)
        yield from noting(self, file, *rest)

    monkeypatch.setattr(journal.Journal, "noting", spy)
    return names


def contents(folder="out"):
    return {p.as_posix(): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def uninterrupted(*arguments):
    """What a run from scratch leaves, with the folder then put back as it was."""
    Path("out").rename("kept")
    assert predict(*arguments).exit_code == 0
    result = contents()
    shutil.rmtree("out")
    Path("kept").rename("out")
    return result


def interrupt(*arguments, command="predict"):
    """Ctrl-C as the last photo is read."""
    read_photo = predictor.read_photo

    def read(path):
        if path.name == FILES[-1]:
            raise KeyboardInterrupt
        return read_photo(path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(predictor, "read_photo", read)
        result = CliRunner().invoke(app, [command, *arguments], catch_exceptions=False)
    assert result.exit_code == 130 and "again to resume" in result.stderr
    assert Path("out/t.csv").read_text() == EARLIER


def start(prelude, *arguments):
    return python("-c", f"{prelude}\nfrom nosepose.cli.main import main; main()", *arguments)


@pytest.mark.parametrize("options", [(), ("--two-way", "--landmarks", "--out", "out/t.json")])
def test_a_run_resumes_after_ctrl_c_to_the_same_bytes(no_plots, worked, options):
    expected = {"out/t.csv": EARLIER.encode()} | uninterrupted(*RUN, *options)
    interrupt(*RUN, *options)
    worked.clear()
    result = predict(*RUN, *options)
    assert worked == ["5.bmp"] and "5 files were already done" in result.stderr
    assert contents() == expected


@posix
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_run_resumes_after_a_signal_within_a_video(worked, name):
    Path("in/5.bmp").unlink()
    prelude = f"""
import os, signal
from nosepose.results.schema import Schema
signal.signal(signal.SIGINT, signal.default_int_handler)
frame_rows = Schema.frame_rows
def fatal(self, source, frame):
    if (source, frame.index) == ("in/4.mp4", 2):
        os.kill(os.getpid(), signal.{name})
    return frame_rows(self, source, frame)
Schema.frame_rows = fatal
"""
    journal._program.cache_clear()
    done = start(prelude, "predict", *RUN, "--threads", 2)
    assert done.returncode == {"SIGKILL": -signal.SIGKILL, "SIGINT": 130}[name]
    assert "Traceback" not in done.stderr and Path("out/t.csv").read_text() == EARLIER
    assert not Path("out/drawn/4.mp4").exists()
    assert predict(*RUN).exit_code == 0 and worked == ["4.mp4"]
    assert contents() == uninterrupted(*RUN)


@posix
@pytest.mark.parametrize(
    ("room", "options", "named"),
    [(30_000, ("--draw", "out/drawn"), "angles.png"), (60_000, ("--landmarks",), ".resume")],
)
def test_a_full_disk_leaves_earlier_results_whole(room, options, named):
    arguments = ("in", "--out", "out/t.csv", *options)
    assert predict(*arguments).exit_code == 0
    before = contents()
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    done = start(f"import sys; sys.dont_write_bytecode = True; {limit}", "predict", *arguments)
    assert done.returncode == 2 and named in done.stderr and "Traceback" not in done.stderr
    assert {name: data for name, data in contents().items() if ".resume" not in name} == before
    assert predict(*arguments).exit_code == 0 and contents() == before


def test_changed_inputs_and_drawings_are_worked_on_again(no_plots, worked):
    interrupt(*RUN)
    earlier = Path("in/0.bmp").stat()
    mirrored = Image.open("in/0.bmp").transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    mirrored.save("in/0.bmp")
    os.utime("in/0.bmp", ns=(earlier.st_atime_ns, earlier.st_mtime_ns))
    assert Path("in/0.bmp").stat().st_size == earlier.st_size
    shutil.copy("in/4.mp4", "in/2.mp4")
    shutil.copy("out/drawn/1.bmp.jpg", "out/drawn/3.bmp.jpg")
    Path("out/drawn/4.mp4").unlink()
    worked.clear()
    assert predict(*RUN).exit_code == 0
    assert worked == [name for name in FILES if name != "1.bmp"]
    assert contents() == uninterrupted(*RUN)


OPTIONS = ["--fov=50", "--min-face=48", "--no-smooth", "--no-tracking", "--two-way"]
OPTIONS += ["--smoothing=2", "--quality", "--positions", "--landmarks", "--draw=out/drawn"]


@pytest.mark.parametrize("change", [*OPTIONS, "pose", "detector", "program"])
def test_changed_options_models_or_code_reuse_nothing(no_plots, worked, monkeypatch, change):
    for name in "pose", "detector":
        shutil.copy(WEIGHTS / f"{name}.onnx", name)
    arguments = ["in/0.bmp", "in/5.bmp", "--out=out/t.csv", "--pose=pose", "--detector=detector"]
    interrupt(*arguments)
    if change == "program":
        monkeypatch.setattr(journal, "_program", lambda: "a later version")
    elif change in OPTIONS:
        arguments.append(change)
    else:
        with Path(change).open("ab") as model:
            model.write(b"\x32\x01x")  # ONNX's doc_string field
    worked.clear()
    assert predict(*arguments).exit_code == 0 and worked == ["0.bmp", "5.bmp"]


def test_label_resumes_too(worked):
    interrupt("in", command="label")
    worked.clear()
    assert CliRunner().invoke(app, ["label", "in"]).exit_code == 0 and worked == ["5.bmp"]
    assert [row["image"] for row in rows("in/noses.csv")] == ["0.bmp", "1.bmp", "3.bmp", "5.bmp"]


def test_two_runs_never_share_a_table():
    with journal.resuming(Path("out/t.csv"), predictor.Predictor(NosePose(), Options())):
        with pytest.raises(InputError, match="another run is writing it"):
            predict("in/0.bmp", "--out", "out/t.csv")
        assert predict("in/0.bmp", "--out", "out/other.csv").exit_code == 0
    assert sorted(contents()) == ["out/other.csv", "out/t.csv"]


def test_a_damaged_journal_is_named():
    interrupt("in/0.bmp", "in/5.bmp", "--out", "out/t.csv")
    (path,) = Path("out").glob(".*.resume")
    path.write_bytes(b"damaged" * 999)
    with pytest.raises(OSError, match=f"{path.name}: .* delete that file"):
        predict("in/0.bmp", "--out", "out/t.csv")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "source,frame,notes\na.mp4,3,blinks\n"),
        ("t.csv", ",".join(COLUMNS) + ",my notes\n"),
        ("t.json", '[{"source": "a.mp4", "frame": 3}]'),
        ("t.json", "[1, 2]"),
    ],
)
def test_a_table_with_the_users_own_work_is_not_replaced(name, text):
    Path(name).write_text(text)
    with pytest.raises(InputError, match="holds no earlier results"):
        predict("in/0.bmp", "--out", name)
    assert Path(name).read_text() == text


def test_nor_is_one_that_appears_during_the_run(monkeypatch):
    read = predictor.read_photo
    monkeypatch.setattr(
        predictor, "read_photo", lambda p: Path("t.csv").write_text("mine") and read(p)
    )
    with pytest.raises(InputError, match=r"holds no earlier results.* kept as .*t-new\.csv"):
        predict("in/0.bmp", "--out", "t.csv")
    assert Path("t.csv").read_text() == "mine" and rows("t-new.csv")[0]["yaw"]


@pytest.mark.parametrize("failing", [["replace"], ["replace", "rename"]])
def test_a_table_that_cannot_take_its_name_is_kept_under_another(monkeypatch, failing):
    def held(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    Path("out/t-new.csv").write_text("mine")
    for method in failing:
        monkeypatch.setattr(Path, method, held)
    with pytest.raises(OSError, match=r"t\.csv: cannot be replaced: Access is denied") as raised:
        predict("in/0.bmp", "--out", "out/t.csv")
    kept = Path(str(raised.value).partition("kept as ")[2])
    assert rows(kept)[0]["yaw"] and (kept.name == "t-new-2.csv" or "rename" in failing)
    assert Path("out/t.csv").read_text() == EARLIER and Path("out/t-new.csv").read_text() == "mine"


@pytest.mark.parametrize("name", ["t.csv", "t.json"])
def test_earlier_results_are_replaced_whatever_their_options(name):
    for options in ("--landmarks", "--quality", "--positions"), ():
        assert predict("in/0.bmp", "--out", name, *options).exit_code == 0
    assert "point0_x" not in Path(name).read_text()


@posix
def test_a_table_keeps_its_link_and_its_permissions():
    Path("out/t.csv").chmod(0o600)
    Path("link.csv").symlink_to("out/t.csv")
    assert predict("in/0.bmp", "--out", "link.csv").exit_code == 0
    assert Path("link.csv").is_symlink() and rows("out/t.csv")[0]["source"] == "in/0.bmp"
    assert Path("out/t.csv").stat().st_mode & 0o777 == 0o600


@posix
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_no_output_replaces_an_input_under_another_name(link):
    """A hard link is to a path what another spelling is where case is ignored."""
    assert predict("in/0.bmp", "--draw", "drawn").exit_code == 0
    link(Path("in/0.bmp").absolute(), "photo.csv")
    link(Path("drawn/0.bmp.jpg").absolute(), "0.bmp.jpg")
    link(Path("in/1.bmp").absolute(), "drawn/1.bmp.jpg")
    before = contents(".")
    with pytest.raises(InputError, match="is also an input"):
        predict("in", "--out", "photo.csv")
    with pytest.raises(InputError, match="would replace"):
        predict("0.bmp.jpg", "--draw", "drawn")
    assert predict("in/1.bmp", "--draw", "drawn").exit_code == 0
    after = contents(".")
    assert after.pop("drawn/1.bmp-2.jpg") and after == before


def test_names_that_some_file_system_would_confuse_get_their_own_drawings():
    names = ["a/é.jpg", "b/É.JPG", "c/e\u0301.jpg", "d/é-2.jpg", "e/é.jpg"]
    drawings = [source.drawing.name for source in gather(list(map(Path, names)), Path("d"))]
    assert drawings == ["é.jpg", "É-2.JPG", "e\u0301-3.jpg", "é-2-2.jpg", "é-4.jpg"]


def test_naming_many_namesakes_takes_linear_time(monkeypatch):
    tried, with_stem = [], Path.with_stem
    monkeypatch.setattr(Path, "with_stem", lambda *a: tried.append(1) or with_stem(*a))
    sources = gather([Path(f"{number}/face.jpg") for number in range(300)], Path("d"))
    assert len({source.drawing for source in sources}) == 300 and len(tried) <= 600


@posix
def test_awkward_names_strays_and_links_in_a_folder():
    names = ["-dash.bmp", "two words é.BMP", "顔.bmp", "100%d.mp4", "x" * 251 + ".bmp"]
    names += [os.fsdecode(b"latin\xe9.bmp")] * (sys.platform == "linux")
    Path("odd/@eaDir").mkdir(parents=True)
    for name in [*names, ".hidden.bmp", "@eaDir/thumb.bmp"]:
        Path("odd", name).symlink_to(Path("in", "4.mp4" if "mp4" in name else "0.bmp").absolute())
    Path("odd/Thumbs.db").write_text("stray")
    Path("odd/gone.jpg").symlink_to("nowhere")
    os.mkfifo("odd/pipe.jpg")
    command = [sys.executable, "-c", "from nosepose.cli.main import main; main()"]
    done = subprocess.run(
        [*command, "predict", ".", "--draw", "../drawn", "--", "-dash.bmp"],
        cwd="odd",
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},  # as a pipe has on Windows
        capture_output=True,
        timeout=300,
    )
    table = csv.DictReader(io.StringIO(done.stdout.decode(errors="surrogateescape")))
    assert {unguard(row["source"]) for row in table if row["yaw"]} == set(names)
    assert done.stderr.decode().splitlines() == [
        "Error: gone.jpg: no such file",
        "Error: pipe.jpg: is a pipe or a device, not a file",
        f"2 of {len(names) + 2} files were not read",
    ]
    assert len(contents("drawn")) == len(names) + 1


def test_a_name_that_looks_like_a_number_or_a_date_stays_a_name():
    for name in "0012", "3-4":
        shutil.copy("in/0.bmp", name)
    table = csv.DictReader(predict("0012", "3-4").stdout.splitlines())
    assert [row["source"] for row in table] == ["./0012", "./3-4"]
