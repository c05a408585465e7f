"""What train.py prints."""

import re
from pathlib import Path

import pytest

from nosepose.training.fitting import callbacks
from tests.support import TINY


def test_progress_shows_in_a_pipe_before_the_first_validation(command, monkeypatch, capsys):
    monkeypatch.setattr(callbacks, "_SECONDS_BETWEEN_LINES", 0)
    command(*TINY, "fit.steps=3")
    steps = re.findall("step .*", capsys.readouterr().out)
    assert steps[:2] == ["step 1", "step 2"] and "val/mae" in steps[-1]


def test_bad_input_is_one_line_without_a_traceback(command):
    Path("labels.csv").write_text("image,yaw\ngone.jpg,3\n")
    with pytest.raises(SystemExit, match=r"^Error: labels.csv, row 2: no image at gone.jpg.*$"):
        command("dataset=labels.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Mine\n# @package _global_\ndefaults: [override /dataset: afw]", "very first line"),
        ("---\n# @package _global_\nseed: 1", "very first line"),
        ("# @package _global_\nfit:\n\tlr: 1", r'not valid YAML: .*mine\.yaml", line 3'),
        ("# @package _global_\n# caf\xe9", "not saved as UTF-8"),
    ],
)
def test_a_mistyped_experiment_file_gets_a_message(tmp_path, command, text, message):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/mine.yaml").write_text(text, encoding="latin-1")
    with pytest.raises(SystemExit, match=message):
        command("--config-dir", tmp_path, "experiment=mine")
