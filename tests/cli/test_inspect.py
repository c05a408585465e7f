"""`nosepose inspect`, and how the command ends when it is cut short."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from nosepose.datasets import table
from nosepose.errors import InputError
from nosepose.training.tasks.inspection import inspect_dataset
from tests.clips import invoke
from tests.support import rows, write_table


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("faces"), 12)


def changed(labels, name, change):
    new = [change(number, row) for number, row in enumerate(rows(labels))]
    lines = [",".join(map(str, cells)) for cells in [new[0], *(row.values() for row in new)]]
    labels.with_name(name).write_text("\n".join(lines))
    return labels.with_name(name)


def inspect(*arguments):
    return invoke("inspect", *arguments).stdout


def test_a_bad_label_comes_first(labels, tmp_path):
    def spoil(number, row):
        return row | {"yaw": (float(row["yaw"]) + 180) % 180 - 90} if number == 5 else row

    path = changed(labels, "one_bad.csv", spoil)
    printed = inspect(path, "dataset.test=4", "--out", tmp_path)
    assert ["test", "4", "4", "2", "4", "4", "4"] in map(str.split, printed.splitlines())
    assert printed.split("Most at odds\n")[1].splitlines()[1].endswith("5.png")
    for name in "summary", "faces", "at_odds":
        assert np.asarray(Image.open(tmp_path / f"{name}.png")).std() > 10
    again = table.read(tmp_path / "faces.csv")
    assert len(again) == 12 and again[0].picture.path == labels.with_name("5.png")
    with pytest.raises(InputError, match="may hold corrections"):
        inspect(path, "--out", tmp_path)


@pytest.mark.parametrize(
    ("factor", "verdict"), [(1, "agrees"), (-1, "WRONG SIGN?"), (np.pi / 180, "NOT DEGREES?")]
)
def test_a_wrong_sign_or_unit_is_called_out(labels, factor, verdict):
    path = changed(labels, "scaled.csv", lambda _, row: row | {"yaw": factor * float(row["yaw"])})
    found = inspect_dataset(["dataset=csv", f"dataset.table={path}"], "shipped")
    yaw, pitch, _ = (row["verdict"] for row in found.comparison.agreement())
    assert yaw.startswith(verdict) and pitch.startswith("agrees")


def test_a_table_without_angles_still_shows_its_faces(labels, tmp_path):
    bare = changed(labels, "bare.csv", lambda _, row: dict(list(row.items())[:5]))
    assert "Most at odds" not in inspect(bare, "--out", tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"summary.png", "faces.png", "faces.csv"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["afv"], "no dataset 'afv'; choose 300vw"),
        (["afw", "model=svm"], "give only dataset"),
        (["afw", "dataset.rot=x"], "dataset.rot"),
        (["biwi", "dataset.root=nowhere"], "no BIWI here"),
    ],
)
def test_bad_arguments_are_named(arguments, message, tmp_path):
    with pytest.raises(InputError, match=message):
        inspect(*arguments, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("body", "status"), [("print('a row')", 1), ("signal.raise_signal(signal.SIGINT)", 130)]
)
def test_a_closed_pipe_and_ctrl_c_end_quietly(body, status):
    code = (
        "import signal; from nosepose.cli.main import app, main;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"app.command('cut')(lambda: {body}); main()"
    )
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-c", code, "cut"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (status, b"")
