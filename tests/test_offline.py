"""With default settings no command opens a connection.

strace sees the system calls of native code and of child processes too. It also makes them fail,
so a leak that these tests find goes nowhere.
"""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest

from tests.clips import portrait_frames, write_clip
from tests.support import PORTRAIT, rows, write_table

pytestmark = pytest.mark.skipif(
    not shutil.which("strace") and not os.environ.get("CI"), reason="needs strace"
)

CALLS = "connect,sendto,sendmsg,sendmmsg"
# Importing NosePose here has set some of these, and libraries keep quiet under CI.
HUSHING = ("TELEMETRY", "ALBUMENTATIONS", "ANALYTICS", "OFFLINE", "DO_NOT_TRACK", "GITHUB_ACTIONS")
COMMANDS = """
import json, sys
from nosepose.cli.main import app
for command in json.loads(sys.argv[1]):
    assert not app(command, standalone_mode=False), command
"""


def attempts(folder, program, *arguments):
    """The calls that name an internet address."""
    log = folder / "strace.log"
    tracing = ["strace", "-f", "--seccomp-bpf", "-o", log, f"--trace={CALLS}"]
    blocking = f"--inject={CALLS}:error=ENETUNREACH"
    environment = {
        name: value
        for name, value in os.environ.items()
        if name != "CI" and not any(word in name for word in HUSHING)
    }
    command = [*tracing, blocking, sys.executable, "-c", program, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [line for line in log.read_text().splitlines() if "AF_INET" in line]


def test_native_code_in_a_child_process_would_be_caught_and_stopped(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        child = f"import av; av.open('tcp://127.0.0.1:{port}', timeout=1)"
        parent = "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]])"
        assert any(f"htons({port})" in call for call in attempts(tmp_path, parent, child))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_the_tool_opens_no_connection(tmp_path):
    write_clip(tmp_path / "clip.mp4", portrait_frames(3))
    predict = ["predict", str(PORTRAIT), "clip.mp4", "--out", "poses.csv", "--draw", "drawn"]
    assert not attempts(tmp_path, COMMANDS, json.dumps([predict]))
    assert len(rows(tmp_path / "poses.csv")) == 4


def test_the_kit_opens_no_connection(tmp_path):
    write_table(tmp_path, 12)
    commands = [
        "train dataset.count=20 fit.steps=2 fit.batch_size=4 hydra.run.dir=run",
        "export run --out model.onnx --int8 noses.csv",
        "eval dataset=noses.csv checkpoint=model.onnx detector=shipped hydra.run.dir=scored",
    ]
    assert not attempts(tmp_path, COMMANDS, json.dumps([line.split() for line in commands]))
    assert (tmp_path / "scored/metrics.json").exists()
