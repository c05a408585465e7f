"""train.py and eval.py as commands."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from nosepose.training import jobs
from tests.support import BRIEF, ROOT, nosepose, python, rows, train

TRAIN = ROOT / "train.py"


def test_a_parallel_sweep_ends_in_one_table_and_its_runs_can_be_reopened(tmp_path):
    sweep = ("-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "hydra.sweep.dir=sweep")
    options = (*BRIEF, "fit.workers=1", "model.target=yaw,pitch", "seed=0,1")
    done = python(TRAIN, *sweep, *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    yaw, pitch = rows(tmp_path / "sweep/comparison.csv")
    assert (yaw["model.target"], pitch["model.target"], yaw["runs"]) == ("yaw", "pitch", "2")
    runs = [json.loads((tmp_path / f"sweep/{n}/metrics.json").read_text()) for n in (0, 1)]
    assert float(yaw["test/mae"]) == pytest.approx(sum(r["test/mae"] for r in runs) / 2, abs=1e-3)

    (tmp_path / "sweep/0/metrics.json").unlink()
    assert python(TRAIN, "resume=sweep/0", cwd=tmp_path).returncode == 0
    assert json.loads((tmp_path / "sweep/0/metrics.json").read_text()) == runs[0]

    options = ("dataset=synthetic", BRIEF[0], "checkpoint=sweep/1", "hydra.run.dir=again")
    assert nosepose("eval", *options, cwd=tmp_path).returncode == 0
    assert json.loads((tmp_path / "again/metrics.json").read_text()) == runs[1]


@pytest.mark.skipif(sys.platform == "win32", reason="submitit needs POSIX signals")
def test_a_preempted_submitit_job_is_queued_again_and_resumes(tmp_path):
    sweep = ("-m", "hydra/launcher=submitit_local", "hydra.sweep.dir=sweep")
    options = ("dataset.count=40", "fit.batch_size=4", "fit.steps=24", "fit.check_every=3")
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
def test_a_slurm_sweep_asks_for_an_array_of_single_tasks(tmp_path, monkeypatch):
    for name in ("sbatch", "srun"):
        (tmp_path / name).write_text('#!/bin/sh\ncp "$1" submitted; exit 1\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    slurm = (
        "hydra/launcher=slurm",
        "hydra.launcher.partition=gpu",
        "hydra.launcher.gpus_per_node=2",
    )
    python(TRAIN, "-m", *slurm, "seed=0,1,2", "trainer.devices=2", cwd=tmp_path)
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


def test_a_sweep_carries_on_past_a_bad_job_and_says_so(tmp_path):
    sweep = ("-m", "hydra.sweep.dir=sweep", "model.backbone=resnet81,alexnet")
    done = python(TRAIN, *sweep, *BRIEF, cwd=tmp_path)
    assert done.returncode == 1 and "1 of the jobs failed" in done.stderr
    assert rows(tmp_path / "sweep/comparison.csv")[0]["runs"] == "1"


def test_bad_input_is_one_line_without_a_traceback(tmp_path):
    (tmp_path / "labels.csv").write_text("image,yaw\ngone.jpg,3\n")
    done = python(TRAIN, "dataset=labels.csv", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: labels.csv, row 2: no image at gone.jpg")
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Mine\n# @package _global_\ndefaults: [override /dataset: afw]", "very first line"),
        ("---\n# @package _global_\nseed: 1", "very first line"),
        ("# @package _global_\nfit:\n\tlr: 1", r'not valid YAML: .*mine\.yaml", line 3'),
        ("# @package _global_\n# caf\xe9", "not saved as UTF-8"),
    ],
)
def test_a_mistyped_experiment_file_gets_a_message(tmp_path, monkeypatch, text, message):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/mine.yaml").write_text(text, encoding="latin-1")
    options = ["--config-dir", str(tmp_path), "experiment=mine", f"hydra.run.dir={tmp_path}/run"]
    monkeypatch.setattr(sys, "argv", ["train.py", *options])
    monkeypatch.setenv("HYDRA_FULL_ERROR", "0")
    monkeypatch.setattr("hydra.core.utils.configure_log", lambda *_: None)
    with pytest.raises(SystemExit, match=message):
        jobs.run("train")
