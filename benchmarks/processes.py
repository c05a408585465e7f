"""The time and peak memory of a call or a whole process, and the CPU that they are for."""

import os
import re
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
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


def cpu_seconds(work: Callable[[], object], rounds: int) -> float:
    return min(timeit.repeat(work, timer=time.process_time, repeat=rounds, number=1))


def cpu_name(with_cores: bool = False) -> str:
    """VNNI is named since it speeds up 8-bit networks, ours among them, more than others."""
    about = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", about)
    name = f"{model[1] if model else os.uname().machine} with{'out' * ('vnni' not in about)} VNNI"
    return f"{len(os.sched_getaffinity(0))} cores of {name}" if with_cores else name
