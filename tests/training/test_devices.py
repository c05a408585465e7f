"""Several devices, here two CPU processes."""

import json

import pytest
import torch

from nosepose.training import experiment
from nosepose.training.checkpoints import load_checkpoint
from tests.support import ROOT, TINY, python, train

OWN = "tests.training.users_code"
TWO = (*TINY, "trainer.accelerator=cpu", "trainer.devices=2", "fit.steps=4", "fit.check_every=2")
WITNESS = f"+callbacks.witness={{_target_: {OWN}.Witness}}"


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


def assert_trained_together(run):
    first, second = (torch.load(run / f"rank{rank}.pt") for rank in (0, 1))
    batches = first["batches"] + second["batches"]
    assert [len(batch) for batch in batches] == [2] * 8  # halves of fit.batch_size
    assert len({batch.sum().item() for batch in batches}) == 8
    torch.testing.assert_close(first["weights"], second["weights"], rtol=0, atol=0)
    assert {*first["addresses"], *second["addresses"]} == {"127.0.0.1"}
    return first["weights"]


def test_spawned_processes_share_each_batch_and_the_run_goes_on_with_one(tmp_path):
    metrics = train(tmp_path, *TWO, WITNESS)
    weights = assert_trained_together(tmp_path)
    saved = load_checkpoint(tmp_path).arrays["head.linear.weight"]
    assert (saved == weights["network.head.linear.weight"].detach().numpy()).all()
    assert metrics["test/faces"] == 6
    (tmp_path / "checkpoints/model.safetensors").unlink()
    assert experiment.resume(tmp_path, {"trainer": {"devices": 1}}, trust=True) == metrics


def test_ddp_runs_each_stage_in_copies_of_the_command(tmp_path):
    options = ("trainer=ddp", *TWO, WITNESS, "+stages.second={}", "hydra.run.dir=run")
    done = python(ROOT / "train.py", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert_trained_together(tmp_path / "run/stages/train")
    assert_trained_together(tmp_path / "run")
    assert done.stdout.count("Results are in") == 1
    assert json.loads((tmp_path / "run/metrics.json").read_text())["test/faces"] == 6


def test_a_sweep_is_not_started_again_on_each_device(command, capsys):
    with pytest.raises(SystemExit, match="1 of the jobs failed"):
        command("-m", "trainer=ddp", *TWO)
    assert "would start the whole sweep again" in capsys.readouterr().err
