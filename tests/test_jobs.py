"""train.py and eval.py as commands."""

import json

import pytest

from tests.support import BRIEF, ROOT, nosepose, python, rows

TRAIN = ROOT / "train.py"


def test_a_parallel_sweep_ends_in_one_table_and_its_runs_can_be_reopened(tmp_path):
    sweep = ("-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "hydra.sweep.dir=sweep")
    done = python(TRAIN, *sweep, *BRIEF, "model.target=yaw,pitch", "seed=0,1", cwd=tmp_path)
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
