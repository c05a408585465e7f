import sys

import pytest

from nosepose.cli.research import run_job


@pytest.mark.parametrize("job", ["train", "evaluate"])
def test_hydras_commands_name_the_python_that_they_need(monkeypatch, job):
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as refusal:
        patch.setattr(sys, "version_info", (3, 14, 0))
        run_job(job)
    assert "need Python 3.11 to 3.13, as Hydra does not run on 3.14" in str(refusal.value)
