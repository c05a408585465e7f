"""Sweeps: their launchers, their table and their search."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
import yaml
from submitit.core.utils import FailedJobError

from tests.support import ROOT, TINY, python, rows, train

BRIEF = (*TINY, "fit.steps=2")
TRAIN = ROOT / "train.py"


def test_a_parallel_sweep_ends_in_one_table_and_its_runs_can_be_reopened(tmp_path, command):
    sweep = ("-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "hydra.sweep.dir=sweep")
    options = (*BRIEF, "fit.workers=1", "model.target=yaw,pitch", "seed=0,1")
    done = python(TRAIN, *sweep, *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    table = rows(tmp_path / "sweep/comparison.csv")
    assert [row["rank"] for row in table] == ["1", "2"] and "Ranked by val/mae" in done.stdout
    assert float(table[0]["val/mae"]) < float(table[1]["val/mae"])
    pitch, yaw = sorted(table, key=lambda row: row["model.target"])
    assert (yaw["model.target"], pitch["model.target"], yaw["runs"]) == ("yaw", "pitch", "2")
    runs = [json.loads((tmp_path / f"sweep/{n}/metrics.json").read_text()) for n in (0, 1)]
    assert float(yaw["test/mae"]) == pytest.approx(sum(r["test/mae"] for r in runs) / 2, abs=1e-3)

    (tmp_path / "sweep/0/metrics.json").unlink()
    command("resume=sweep/0")
    assert json.loads((tmp_path / "sweep/0/metrics.json").read_text()) == runs[0]

    options = ("dataset=synthetic", BRIEF[0], "checkpoint=sweep/1", "hydra.run.dir=again")
    command(*options, job="evaluate")
    assert json.loads((tmp_path / "again/metrics.json").read_text()) == runs[1]


@pytest.mark.skipif(sys.platform == "win32", reason="submitit needs POSIX signals")
def test_a_preempted_submitit_job_is_queued_again_and_resumes(tmp_path):
    sweep = ("-m", "hydra/launcher=submitit_local", "hydra.sweep.dir=sweep")
    options = (*TINY, "fit.steps=36", "fit.check_every=3")
    command, run = [sys.executable, TRAIN, *sweep, *options], tmp_path / "sweep/0"
    with subprocess.Popen(command, cwd=tmp_path) as launcher:
        while launcher.poll() is None and not (run / "checkpoints/last.ckpt").exists():
            time.sleep(0.01)
        family = psutil.Process(launcher.pid).children(recursive=True)
        (job,) = (one for one in family if "submitit.core._submit" in one.cmdline())
        job.send_signal(signal.SIGTERM)  # as Slurm does before the signal to requeue
        job.send_signal(signal.SIGUSR2)
    assert launcher.returncode == 0
    assert "Resuming from" in (run / "jobs.log").read_text()
    (row,) = rows(tmp_path / "sweep/comparison.csv")
    assert float(row["test/mae"]) == train(tmp_path / "whole", *options)["test/mae"]


@pytest.mark.skipif(sys.platform == "win32", reason="its sbatch is a shell script")
def test_a_slurm_sweep_asks_for_an_array_of_single_tasks(tmp_path, monkeypatch, command):
    for name in ("sbatch", "srun"):
        (tmp_path / name).write_text('#!/bin/sh\ncp "$1" submitted; exit 1\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    slurm = (
        "hydra/launcher=slurm",
        "hydra.launcher.partition=gpu",
        "hydra.launcher.gpus_per_node=2",
    )
    with pytest.raises(FailedJobError):
        command("-m", *slurm, "seed=0,1,2", "trainer.devices=2")
    script = (tmp_path / "submitted").read_text()
    for line in (
        "array=0-2",
        "partition=gpu",
        "gpus-per-node=2",
        "ntasks-per-node=1",
        "signal=USR2",
    ):
        assert f"#SBATCH --{line}" in script


def test_wandb_gets_one_run_a_job_with_scalars_plots_and_a_table_but_no_faces(tmp_path):
    options = ("logger=wandb", "logger.init.mode=offline", "hydra.sweep.dir=sweep", "seed=0,1")
    done = python(TRAIN, "-m", *BRIEF, *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for job in (tmp_path / "sweep/0", tmp_path / "sweep/1"):
        (run,) = job.glob("wandb/offline-run-*")
        sent = next(run.glob("*.wandb")).read_bytes()
        assert all(key.encode() in sent for key in json.loads((job / "metrics.json").read_text()))
        assert b"train/loss" in sent
        pictures = {path.name.rsplit("_", 2)[0] for path in run.rglob("*.png")}
        assert pictures == {"yaw_confusion_strict", "yaw_confusion_weak", "yaw_classes"}
        table = json.loads(next(run.rglob("predictions*.table.json")).read_text())
        assert len(table["data"]) == len(rows(job / "predictions.csv"))


def test_a_sweep_carries_on_past_a_bad_job_and_says_so(command):
    with pytest.raises(SystemExit, match="1 of the jobs failed"):
        command("-m", "hydra.sweep.dir=sweep", "model.backbone=resnet81,alexnet", *BRIEF)
    assert rows("sweep/comparison.csv")[0]["runs"] == "1"


@pytest.mark.parametrize(
    ("options", "figure", "best"),
    [
        ((), "val/mae", min),
        (
            ("optimized_metric=val/yaw_weak", "hydra.sweeper.direction=maximize"),
            "val/yaw_weak",
            max,
        ),
    ],
)
def test_optuna_is_given_a_validation_figure(tmp_path, command, options, figure, best):
    search = ("hparams_search=optuna", "hydra.sweeper.n_trials=3", "hydra.sweep.dir=sweep")
    command(*search, *TINY, "fit.steps=8", "dataset.val=20", *options)
    table = rows("sweep/comparison.csv")
    found = yaml.safe_load((tmp_path / "sweep/optimization_results.yaml").read_text())
    assert len({row["fit.lr"] for row in table}) == 3
    figures = [float(row[figure]) for row in table]
    assert found["best_value"] == figures[0] == best(figures) and len(set(figures)) > 1


@pytest.mark.parametrize(
    ("option", "right"),
    [
        ("optimized_metric=val/yaw_weak", "maximize"),
        ("hydra.sweeper.direction=maximize", "minimize"),
    ],
)
def test_a_search_for_the_worst_model_is_refused(tmp_path, command, option, right):
    with pytest.raises(SystemExit, match=f"give hydra.sweeper.direction={right}"):
        command("hparams_search=optuna", "hydra.sweep.dir=sweep", *TINY, "fit.steps=1", option)
    assert not (tmp_path / "sweep/0").exists()


def test_a_missing_objective_is_named(command):
    with pytest.raises(SystemExit, match=r"val/map: choose one of val/yaw_strict"):
        command(*BRIEF, "optimized_metric=val/map")


def test_a_refused_job_leaves_a_finished_runs_hydra_files(tmp_path, command):
    command("-m", "hydra.sweep.dir=sweep", *BRIEF)
    before = {path: path.read_bytes() for path in (tmp_path / "sweep/0/.hydra").iterdir()}
    with pytest.raises(SystemExit, match="1 of the jobs failed"):
        command("-m", "hydra.sweep.dir=sweep", *BRIEF, "fit.lr=0.5")
    assert len(before) == 3 and before == {path: path.read_bytes() for path in before}
