"""The benchmarks' scoring and their tables in the manual."""

import sys

import numpy as np
import pytest

from benchmarks.accuracy import photo_outcome
from benchmarks.cases import Face
from benchmarks.page import rewrite
from benchmarks.processes import cost_of
from benchmarks.systems import Found, System
from nosepose.geometry.boxes import squares
from nosepose.geometry.rotations import angles_to_rotations


class Fixed(System):
    def __init__(self, *answers):
        self.answers = np.reshape(answers, (-1, 2))

    def on_photo(self, rgb):
        shifts, yaws = self.answers.T
        boxes = squares(np.outer(shifts, [1, 0]), np.full(len(shifts), 40))
        return Found(boxes, angles_to_rotations(np.outer(yaws, [1, 0, 0])))


@pytest.mark.parametrize(
    ("system", "found", "failed"),
    [
        (Fixed(), False, True),
        (Fixed((24, 14)), True, False),
        (Fixed((26, 0)), False, True),
        (Fixed((0, 16)), True, True),
        (Fixed((20, 0), (5, 40)), True, True),  # the nearest one counts, not the best
    ],
)
def test_a_face_fails_when_missed_or_far_off(system, found, failed):
    face = Face(None, squares((0, 0), 40), None, np.zeros(3))
    assert photo_outcome(system, face) == (found, failed)


def test_a_table_replaces_only_its_own_part_of_the_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("A\n<!-- one -->\nold\n<!-- /one -->\nB\n<!-- two -->\n<!-- /two -->\n")
    rewrite(page, "one", r"new \1")
    expected = "A\n<!-- one -->\nnew \\1\n<!-- /one -->\nB\n<!-- two -->\n<!-- /two -->\n"
    assert page.read_text() == expected


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")
def test_peak_memory_is_that_of_the_command_alone():
    small, large = (cost_of(sys.executable, "-S", "-c", f"b'x' * {n}") for n in (1, 10**8))
    assert small.megabytes < 30 and 90 < large.megabytes < 130
