"""Paths as people type them, on their way into Hydra's grammar."""

from pathlib import Path

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from nosepose import InputError
from nosepose.cli.overrides import for_hydra
from tests.support import composed


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path / "home"))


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
