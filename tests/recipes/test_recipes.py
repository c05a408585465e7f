"""The Ray Data recipe on a local cluster, and the W&B files as far as they go offline."""

import json
import os
import shutil
import socket
import sys
from pathlib import Path

import pytest
import yaml

from nosepose.training import config
from nosepose.training.run_folder import read_config
from tests.support import BRIEF, PORTRAIT, ROOT, composed, nosepose, python, rows, train

ON_RAY = """
import json, os
from pathlib import Path
import psutil
from recipes import ray_predict

class Fragile(ray_predict.Predictor):
    def rows(self, path):
        with open("opened", "a") as log:
            print(path.name, file=log)
        if path.stem == "crash":
            os._exit(1)
        return super().rows(path)

def cut_short(*_):
    raise KeyboardInterrupt

paths, out = sorted(Path("in").iterdir()), Path("poses.csv")
with ray_predict.local_cluster(1):
    write, ray_predict._write = ray_predict._write, cut_short
    try:
        ray_predict.predict(paths[:1], out, 1, {}, Fragile)
    except KeyboardInterrupt:
        ray_predict._write = write
    errors = ray_predict.predict(paths, out, 1, {}, Fragile)
    addresses, commands = set(), []
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        try:
            commands += process.cmdline()
            for link in process.net_connections():
                addresses |= {end.ip for end in (link.laddr, link.raddr) if end}
        except psutil.NoSuchProcess:
            pass
Path("seen.json").write_text(json.dumps([errors, list(addresses), commands]))
"""


def test_ray_gives_the_tools_table_past_bad_files_a_crash_and_an_interruption(
    tmp_path, monkeypatch
):
    pytest.importorskip("ray")
    (tmp_path / "in").mkdir()
    for name in ("a.jpg", "b é.jpg", "crash.jpg"):
        shutil.copy(PORTRAIT, tmp_path / "in" / name)
    (tmp_path / "in/empty.png").touch()
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    done = python("-c", ON_RAY, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    errors, addresses, commands = json.loads((tmp_path / "seen.json").read_text())
    assert len(errors) == 2 and "crash.jpg: its worker crashed" in errors[0]
    assert "empty.png" in errors[1]
    assert (tmp_path / "opened").read_text().split("\n").count("a.jpg") == 1
    assert addresses and set(addresses) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not any(part.endswith("dashboard.py") for part in commands)
    (tmp_path / "in/crash.jpg").unlink()
    nosepose("predict", "in", "--out", "tool.csv", cwd=tmp_path)
    assert len(rows(tmp_path / "tool.csv")) == 2
    assert (tmp_path / "poses.csv").read_bytes() == (tmp_path / "tool.csv").read_bytes()


def test_a_name_like_a_number_stays_text_as_in_the_tool(tmp_path, monkeypatch):
    from recipes import ray_predict

    monkeypatch.chdir(tmp_path)
    lines, error = ray_predict.Predictor({}).result(Path(shutil.copy(PORTRAIT, "0012")))
    assert lines.startswith("./0012,") and not error


def test_without_ray_the_recipe_gives_the_install_line(monkeypatch):
    from recipes import ray_predict

    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(SystemExit, match=r'pip install "\.\[ray\]"'), ray_predict.local_cluster(1):
        pass


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(folder, *BRIEF, "dataset.count=40", "model.target=rotation")
    return folder


@pytest.mark.parametrize("end", [0, -1])
def test_the_sweeps_extremes_are_valid_commands(run, end):
    from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

    sweep = yaml.safe_load((ROOT / "recipes/wandb_sweep.yaml").read_text())
    chosen = {
        name: one.get("value") or (one.get("values") or [one["min"], one["max"]])[end]
        for name, one in sweep["parameters"].items()
    }
    macros = create_sweep_command_args({"args": {k: {"value": v} for k, v in chosen.items()}})
    *program, logger, macro = sweep["command"]
    assert program == ["${env}", "nosepose", "train"]
    (settings,) = config.stage_settings(
        composed("train", logger, *macros[macro.strip("${}")])
    ).values()
    assert (settings.fit.lr, settings.logger.name) == (chosen["fit.lr"], "wandb")
    assert sweep["project"] == settings.logger.init["project"]
    assert sweep["metric"]["name"] in json.loads((run / "metrics.json").read_text())


@pytest.mark.filterwarnings("ignore:Pydantic V1 style")
def test_the_workspace_shows_what_runs_log(run, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection"))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    pytest.importorskip("wandb_workspaces")
    from recipes import wandb_workspace as recipe

    sent = recipe.workspace("team", "nosepose")._to_model().spec.model_dump_json(by_alias=True)
    logged = {
        *json.loads((run / "metrics.json").read_text()),
        *rows(run / "logs/version_0/metrics.csv")[0],
        *(f"plots/{path.stem}" for path in (run / "plots").iterdir()),
    }
    shown = {*recipe.CURVES, *recipe.POSES, *recipe.PLOTS}
    assert shown - logged == {"val/loss", "plots/detection_curve"}  # these are a detector's
    assert all(name in sent for name in shown)
    stored = read_config(run)
    for section, option in (name.split(".") for name in recipe.OPTIONS):
        assert option in stored[section] and f"config:{section}.value.{option}" in sent
