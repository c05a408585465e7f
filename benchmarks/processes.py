"""The time and peak memory of a whole process."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.folders import ROOT

NOSEPOSE = Path(sys.executable).with_name("nosepose")
# Linux starts a child's peak at its parent's size, so a small parent does the starting.
_STARTER = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of(*command: object, **environment: object) -> Cost:
    done = subprocess.run(
        [sys.executable, "-S", "-c", _STARTER, *map(str, command)],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | {name: str(value) for name, value in environment.items()},
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))
