import logging
import sys

import pytest

from nosepose.cli.research import run_job


@pytest.fixture(scope="module", autouse=True)
def empty_plots():
    """Drawing is most of a tiny run's time. The commands run as processes still draw."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())
        yield


@pytest.fixture
def command(tmp_path, monkeypatch):
    """`nosepose train` in this process, which saves importing torch again."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["nosepose"])
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("HYDRA_FULL_ERROR", "0")
    monkeypatch.setattr(logging.root, "handlers", [])  # Hydra sets up its own
    yield lambda *options, job="train": run_job(job, [*map(str, options)])
    logging.getLogger("nosepose").setLevel(logging.NOTSET)
    logging.root.setLevel(logging.WARNING)
