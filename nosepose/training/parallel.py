"""One process for each device, for the length of one fit.

Lightning's own launcher runs the whole command again in each process, which would repeat every
stage, fold, sweep and report. Here the job's process is rank 0 and alone reads, scores and
writes; helpers are sent the fit and nothing else.
"""

import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy
from torch import distributed

from nosepose.training import mapped
from nosepose.training.threads import limit_threads


class OneMachine(LightningEnvironment):
    """Left to itself, Lightning would take ranks and requeueing from a scheduler's variables."""

    def __init__(self, rank: int = 0) -> None:
        super().__init__()
        self.rank = rank

    def local_rank(self) -> int:
        return self.rank

    def node_rank(self) -> int:
        return 0


class StartedDdp(DDPStrategy):
    """DDP among the processes that `with_helpers` has started."""

    def __init__(self) -> None:
        # Some timm backbones have weights that their features do not use.
        super().__init__(find_unused_parameters=True)

    def _configure_launcher(self) -> None:
        pass


@contextmanager
def with_helpers(work: Callable[[int], object], count: int, cuda: bool) -> Iterator[None]:
    """While the block does rank 0's part, new processes call `work` with ranks 1 to count − 1."""
    if count == 1:
        yield
        return
    threads = torch.get_num_threads()
    each = max(1, threads // count)
    backend = "cpu:gloo,cuda:nccl" if cuda else "gloo"
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="nosepose-")))
        (folder / "work").write_bytes(mapped.dumps((work, count, backend, each)))
        cleanup.callback(_leave)
        helpers = {}
        for rank in range(1, count):
            helpers[rank] = cleanup.enter_context(_start(folder, rank))
            cleanup.callback(helpers[rank].kill)
        while not all((folder / f"{rank}.ready").exists() for rank in helpers):
            _require_alive(helpers, folder, 0.05)
        _join(folder, 0, count, backend)
        torch.set_num_threads(each)
        cleanup.callback(torch.set_num_threads, threads)
        try:
            yield
        except RuntimeError:  # which is how a lost connection shows
            _require_alive(helpers, folder, 1)
            raise


def _start(folder: Path, rank: int) -> subprocess.Popen:
    with (folder / f"{rank}.log").open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, folder, str(rank)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is for rank 0 to act on
        )


def _require_alive(helpers: dict[int, subprocess.Popen], folder: Path, after: float) -> None:
    time.sleep(after)
    for rank, helper in helpers.items():
        if helper.poll() is not None:
            said = (folder / f"{rank}.log").read_text(errors="replace")[-2000:]
            raise ChildProcessError(
                f"the process for device {rank} ended with status {helper.returncode}\n{said}"
            )


def _join(folder: Path, rank: int, count: int, backend: str) -> None:
    """Meet in a private file and talk over loopback: torch's TCP store listens to everyone."""
    for _, interface in socket.if_nameindex():
        if interface in ("lo", "lo0"):
            os.environ.update(GLOO_SOCKET_IFNAME=interface, NCCL_SOCKET_IFNAME=interface)
    store = distributed.FileStore(str(folder / "meeting"), count)
    distributed.init_process_group(backend, store=store, rank=rank, world_size=count)


def _leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()


def _help(folder: Path, rank: int) -> None:
    threading.Thread(target=_end_with_rank_zero, args=[folder], daemon=True).start()
    work, count, backend, threads = pickle.loads((folder / "work").read_bytes())
    limit_threads(threads)
    (folder / f"{rank}.ready").touch()
    _join(folder, rank, count, backend)
    work(rank)
    threading.Event().wait()  # leaving first could cut off rank 0's last exchange


def _end_with_rank_zero(folder: Path) -> None:
    """Its end of the pipe closes however it dies."""
    with suppress(OSError):
        os.read(0, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    _help(Path(sys.argv[1]), int(sys.argv[2]))
