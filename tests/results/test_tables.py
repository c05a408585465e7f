import csv
import io

import pytest

from nosepose.results.schema import CORE_COLUMNS
from nosepose.results.tables import unguard, write_csv
from nosepose.results.terminal import as_table


@pytest.mark.parametrize(
    "name",
    [
        "=1+1.jpg",
        " =1.jpg",
        "-a.jpg",
        "'@a.jpg",
        "\uff1d1.jpg",
        "a;=1.jpg",
        "a\r=1.jpg",
        "a\t=1.jpg",
        'a,=1".jpg',
    ],
)
def test_a_name_stays_one_cell_of_text_whatever_the_separator(name):
    stream = io.StringIO(newline="")
    write_csv(stream, ["source", "yaw"], [{"source": name, "yaw": -1.5}])
    for separator in ";\t,":
        _, row = csv.reader(io.StringIO(stream.getvalue(), newline=""), delimiter=separator)
        assert not any(cell.lstrip()[0] in "=+@\uff1d" for cell in row) and row[0][0] != "-"
    assert (unguard(row[0]), row[1]) == (name, "-1.5")


def test_a_name_cannot_steer_the_terminal():
    table = as_table([{"source": "a\x1b[2J\udce9.jpg"}], CORE_COLUMNS)
    assert [cell.plain for cell in table.columns[0].cells] == [r"a\x1b[2J\udce9.jpg"]
