"""Slips that a new user makes, none of which may pass silently or end in a riddle."""

import shutil
from pathlib import Path

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from nosepose import InputError, NosePose
from nosepose.cli.overrides import for_hydra
from nosepose.datasets import pointing04, table
from nosepose.datasets.labels import Labels
from nosepose.geometry.rotations import geodesic_degrees
from nosepose.training import export
from nosepose.training.resuming import resumed_stages
from nosepose.training.tasks.inspection import inspect_dataset
from tests.clips import invoke
from tests.datasets.layouts import write_afw, write_pointing04
from tests.support import composed, rows


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path / "home"))


def test_export_replaces_only_a_file_that_was_named(monkeypatch):
    monkeypatch.setattr(export, "export", lambda run, out, _: out.write_text(run))
    invoke("export", "r1")
    with pytest.raises(InputError, match=r"model\.onnx: exists"):
        invoke("export", "r2")
    assert Path("model.onnx").read_text() == "r1"
    invoke("export", "r2", "--out", "model.onnx")
    assert Path("model.onnx").read_text() == "r2"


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


@pytest.mark.parametrize(
    "path", ["données.csv", "/a (1)/b,c.csv", 'l\'an "2" [x]=.csv', "\\\\host\\a b\\", 'a\\"b']
)
def test_a_path_reaches_the_config_as_typed(path):
    keys = "dataset.table", "+stages.b.dataset.root", "checkpoint", "resume", "hydra.run.dir"
    _, *parsed = OverridesParser.create().parse_overrides(for_hydra([f"{k}={path}" for k in keys]))
    assert [override.value() for override in parsed] == [path] * len(keys)


def test_paths_in_lists_and_from_home(tmp_path):
    config = composed("train", *for_hydra(["dataset=~/é.csv", "mix=[afw, à b.csv]", "init=null"]))
    assert Path(config["dataset"]["table"]) == tmp_path / "home/é.csv"
    assert (config["mix"][1]["table"], config["init"]) == ("à b.csv", None)


def test_hydras_own_syntax_is_left_alone():
    typed = ["dataset=afw", "dataset.root=${oc.env:A,b c}/d", "init='a, b'", "~dataset.labels"]
    for arguments in typed, ["-m", *typed, "checkpoint=choice(a,b)", "seed=0,1", "mix=[a],[b,c]"]:
        assert for_hydra(arguments) == arguments


def test_a_sweep_over_tables():
    _, choice, tables = for_hydra(["-m", "dataset=a.csv,é.csv,'b,c.csv'"])
    swept = OverridesParser.create().parse_override(tables).sweep_iterator()
    assert choice == "dataset=csv"
    assert [getattr(value, "text", value) for value in swept] == ["a.csv", "é.csv", "b,c.csv"]
    with pytest.raises(InputError, match="not both"):
        for_hydra(["-m", "dataset=afw,a.csv"])


def test_resuming_from_another_directory_names_the_relative_path(tmp_path):
    config = composed("train", "dataset=csv", "dataset.table=t.csv")
    with pytest.raises(InputError, match=r"relative path t\.csv.*resume from the directory"):
        resumed_stages(tmp_path, config, {})
    Path("t.csv").touch()
    [stage] = resumed_stages(tmp_path, config, {}).values()
    assert stage.dataset.arguments["table"] == "t.csv"


def test_a_run_is_not_an_exported_model(tmp_path):
    with pytest.raises(InputError, match="a folder, not an ONNX file; `nosepose export`"):
        NosePose(pose=tmp_path)
