"""The notebooks as GitHub shows them: `make notebooks` saves their outputs."""

import json
import re

import pytest

from tests.support import ROOT


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_shows_small_figures_and_nothing_of_the_machine(path):
    cells = json.loads(path.read_text("utf-8"))["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert sum("image/jpeg" in output.get("data", {}) for output in outputs) >= 2
    assert path.stat().st_size < 400_000
    printed = "".join(line for output in outputs for line in output.get("text", []))
    assert not re.search(r"(?<!\S)/\w+/|\x1b", printed)
