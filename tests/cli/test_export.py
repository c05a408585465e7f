"""`nosepose export`."""

from pathlib import Path

import pytest

from nosepose import InputError, NosePose
from nosepose.training import export
from tests.clips import invoke


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_export_replaces_only_a_file_that_was_named(monkeypatch):
    monkeypatch.setattr(export, "export", lambda run, out, *_: out.write_text(run))
    invoke("export", "r1")
    with pytest.raises(InputError, match=r"model\.onnx: exists"):
        invoke("export", "r2")
    assert Path("model.onnx").read_text() == "r1"
    invoke("export", "r2", "--out", "model.onnx")
    assert Path("model.onnx").read_text() == "r2"


def test_a_run_is_not_an_exported_model(tmp_path):
    with pytest.raises(InputError, match="a folder, not an ONNX file; `nosepose export`"):
        NosePose(pose=tmp_path)
