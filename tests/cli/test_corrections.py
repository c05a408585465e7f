"""Correcting a dataset through the table that `nosepose inspect` writes."""

import shutil

import pytest

from nosepose.cli.overrides import for_hydra
from nosepose.datasets import pointing04, table
from nosepose.datasets.labels import Labels
from nosepose.geometry.rotations import geodesic_degrees
from nosepose.training.tasks.inspection import inspect_dataset
from tests.clips import invoke
from tests.datasets.layouts import write_afw, write_pointing04
from tests.support import rows


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_pan_and_tilt_come_back_as_the_same_rotations(tmp_path):
    write_pointing04(root := tmp_path / "heads", people=(1, 11), shots=2)
    original = {record.picture: record for record in pointing04.read(root)}
    options = f"dataset.root={root}", "dataset.download=false", "--out", "review"
    assert "model_tilt" in invoke("inspect", "pointing04", *options).stdout
    again = table.read("review/faces.csv")
    before = Labels.of([original[record.picture] for record in again])
    assert geodesic_degrees(before.rotations, Labels.of(again).rotations).max() < 0.01
    assert [float(row["pan"]) for row in rows("review/faces.csv")] == before.axis("yaw").tolist()
    shutil.copy("review/faces.csv", root / "noses.csv")
    assert all(r.angles == original[r.picture].angles for r in pointing04.read(root))


def test_afws_faces_can_be_corrected_as_a_label_table(tmp_path):
    write_afw(root := tmp_path / "afw", photos=3)
    sizes = "dataset.val=0", "dataset.test=0"
    invoke("inspect", "afw", f"dataset.root={root}", "dataset.download=false", *sizes, "--out=r")
    found = inspect_dataset(for_hydra(["dataset=r/faces.csv", *sizes]), "shipped")
    yaws = [float(row["yaw"]) for row in rows("r/faces.csv")]
    assert yaws and sorted(found.comparison.labels.axis("yaw")) == sorted(yaws)
