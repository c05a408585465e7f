"""The Ray Data recipe on a local cluster, and the W&B files as far as they go offline."""

import json
import os
import pickle
import shutil
import socket
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
import typer
import yaml
from typer.testing import CliRunner

from nosepose.training.runs.folder import read_config
from tests.clips import cut_short, portrait_frames, predict, write_clip
from tests.support import BRIEF, PORTRAIT, ROOT, nosepose, python, rows, stages, train

ON_RAY = """
import json, os
from pathlib import Path
import psutil
from nosepose import NosePose
from nosepose.pipeline.inputs import gather
from nosepose.pipeline.options import Options
from nosepose.pipeline.predictor import Predictor
from recipes import ray_predict

class Fragile(ray_predict.Worker):
    def result(self, file):
        with open("opened", "a") as log:
            print(file.path.name, file=log)
        if file.path.stem == "crash":
            os._exit(1)
        return super().result(file)

def cut_short(*_):
    raise KeyboardInterrupt

ray_predict.RayRunner.worker = Fragile
files, out, errors = gather([Path("in")], None, videos=True), Path("poses.csv"), []
predictor = Predictor(NosePose(), Options(), 1)
with ray_predict.local_cluster(1):
    try:
        ray_predict.RayRunner(predictor, [files[0], files[-1]], cut_short).write(out)
    except KeyboardInterrupt:
        ray_predict.RayRunner(predictor, files, errors.append).write(out)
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
    cut_short(write_clip(tmp_path / "in/cut.mp4", portrait_frames(6), g=1), 0.6)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    done = python("-c", ON_RAY, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    errors, addresses, commands = json.loads((tmp_path / "seen.json").read_text())
    assert len(errors) == 3 and "crash.jpg: its worker crashed" in errors[0]
    assert "cut.mp4" in errors[1] and "are kept" in errors[1] and "empty.png" in errors[2]
    assert (tmp_path / "opened").read_text().split("\n").count("a.jpg") == 1
    assert addresses and set(addresses) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not any(part.endswith("dashboard.py") for part in commands)
    (tmp_path / "in/crash.jpg").unlink()
    nosepose("predict", "in", "--out", "tool.csv", cwd=tmp_path)
    assert 2 < len(rows(tmp_path / "tool.csv")) < 8
    assert (tmp_path / "poses.csv").read_bytes() == (tmp_path / "tool.csv").read_bytes()


def test_the_recipe_runs_as_a_command_and_its_exit_status_tells_of_damage(tmp_path, monkeypatch):
    """With its workers in this process, so that it needs no Ray."""
    from recipes import ray_predict

    def on_ray(runner, files, _):
        model = pickle.loads(pickle.dumps(runner.predictor.model))
        yield [*map(runner.worker(model, runner.predictor.options).result, reversed(files))]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ray_predict, "local_cluster", nullcontext)
    monkeypatch.setattr(ray_predict.RayRunner, "_on_ray", on_ray)
    clip = cut_short(write_clip(Path("cut.mp4"), portrait_frames(6), g=1), 0.6)
    arguments = [shutil.copy(PORTRAIT, "0012"), str(clip), "--fov=70"]
    (command := typer.Typer()).command()(ray_predict.main)
    ours, tool = CliRunner().invoke(command, [*arguments, "--out=t.csv"]), predict(*arguments)
    assert (ours.exit_code, ours.stderr) == (1, tool.stderr) and "cut.mp4" in ours.stderr
    assert Path("t.csv").read_text() == tool.stdout and "./0012," in tool.stdout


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
    (settings,) = stages(logger, *macros[macro.strip("${}")])
    assert settings.fit.lr == chosen["fit.lr"]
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
    assert shown - logged == {"plots/detection_curve"}  # a detector's
    assert all(name in sent for name in shown)
    stored = read_config(run)
    for section, option in (name.split(".") for name in recipe.OPTIONS):
        assert option in stored[section] and f"config:{section}.value.{option}" in sent
