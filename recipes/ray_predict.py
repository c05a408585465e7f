"""Poses for a large collection, on Ray Data: python recipes/ray_predict.py FOLDER --out poses.csv

The table is that of `nosepose predict`. Each file is read in a worker process, so even one that
crashes a decoder costs only its own rows.
"""

import logging
import math
import os
import pickle
import secrets
import sys
import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any
from unittest import mock

import cv2
import typer

from nosepose import InputError, NosePose
from nosepose.cli.extras import needing
from nosepose.cli.options import finish, path_option, with_model
from nosepose.pipeline.inputs import InputFile, gather
from nosepose.pipeline.journal import Journal, stamped
from nosepose.pipeline.options import Options
from nosepose.pipeline.predictor import Predictor
from nosepose.pipeline.runner import Runner, ending_in
from nosepose.results.schema import Row
from nosepose.results.terminal import print_fault
from nosepose.results.writers import check_destination
from nosepose.workers import core_count

_PHOTOS_A_BLOCK = 64

Result = tuple[InputFile, str, list[Row], str]
"""A file, its stamp for the journal, its rows, and its fault if any."""


class Worker:
    """Its input and output are pickled, since Arrow refuses a name that is not valid UTF-8."""

    def __init__(self, model: NosePose, options: Options) -> None:
        cv2.setNumThreads(1)
        self._predictor = Predictor(model, options, threads=1)

    def __call__(self, block: dict[str, bytes]) -> dict[str, bytes]:
        return {"item": pickle.dumps([*map(self.result, pickle.loads(block["item"]))])}

    def result(self, file: InputFile) -> Result:
        stamp, kept = "", list[Row]()
        try:
            stamp, rows = stamped(file, self._predictor)
            kept.extend(rows)  # which keeps a damaged video's, up to its error
        except Exception as fault:
            known = isinstance(fault, InputError)
            return file, stamp, kept, str(fault) if known else f"{file.path}: {fault!r}"
        return file, stamp, kept, ""


class RayRunner(Runner):
    """Ray's workers fill the journal in any order, and the table is then written from that."""

    worker = Worker

    def attempts(self, journal: Journal | None) -> Generator[Iterator[Row], None, None]:
        assert journal
        left = dict.fromkeys(file for file in self.files if not journal.has(file))
        faults = {}
        # A crash loses its whole block, so what is left is tried again a file at a time.
        for together in (_PHOTOS_A_BLOCK, 1):
            for block in self._on_ray(list(left), together) if left else []:
                for file, stamp, rows, fault in block:
                    with suppress(InputError):
                        list(journal.noting(file, stamp, ending_in(fault, rows)))
                    faults[file] = fault
                    del left[file]
                journal.save()
        for file in self.files:
            if file in left:
                yield ending_in(f"{file.path}: its worker crashed")
            else:
                yield ending_in(faults.get(file, ""), journal.rows(file))

    def _on_ray(self, files: list[InputFile], together: int) -> Iterator[list[Result]]:
        """Each block that was finished."""
        import ray.data

        workers = self.predictor.threads
        photos = [file for file in files if not file.is_video]
        size = max(1, min(together, math.ceil(len(photos) / workers)))
        blocks = [[file] for file in files if file.is_video]  # the long tasks first
        blocks += [photos[start : start + size] for start in range(0, len(photos), size)]
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        context = ray.data.DataContext.get_current()
        context.max_errored_blocks = -1
        context.enable_progress_bars = sys.stderr.isatty()
        items = [pickle.dumps(block) for block in blocks]
        results = ray.data.from_items(items, override_num_blocks=len(items)).map(
            self.worker,
            fn_constructor_args=[self.predictor.model, self.predictor.options],
            compute=ray.data.ActorPoolStrategy(
                size=min(workers, len(blocks)), max_tasks_in_flight_per_actor=1
            ),
            num_cpus=1,
            max_task_retries=0,  # by default, Ray gives a file that crashes to a worker for ever
        )
        for batch in results.iter_batches(batch_size=None, prefetch_batches=0):
            yield from map(pickle.loads, batch["item"])


@contextmanager
def local_cluster(workers: int) -> Iterator[None]:
    """A new Ray on this machine, which listens on loopback and reports to no one."""
    os.environ.update(
        RAY_USAGE_STATS_ENABLED="0",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # on any system, this means loopback
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(),
    )
    with needing("ray"):
        import ray
        from ray._private import node, ray_constants
    if ray_constants.ENABLE_RAY_CLUSTER:
        raise RuntimeError("Ray was imported before it could be confined to this machine")
    # Even without a dashboard and with statistics off, Ray's API server asks the clouds'
    # metadata addresses where it is running. No option stops that, and Ray Data does without it.
    with mock.patch.object(node.Node, "start_api_server", _no_api_server):
        ray.init(
            "local",
            num_cpus=workers,
            num_gpus=0,
            resources={"TPU": 0},  # on finding one, it would ask Google's metadata server
            include_dashboard=False,
            logging_level=logging.ERROR,
        )
    try:
        yield
    finally:
        ray.shutdown()


def _no_api_server(node: Any, **_: Any) -> None:
    node._webui_url = ""


@with_model(without="device")
def main(
    model: NosePose,
    inputs: Annotated[list[Path], typer.Argument(help="Photos, videos and folders of them.")],
    out: Annotated[Path, path_option("The .csv or .json table to write.")],
    workers: Annotated[int, typer.Option(min=1, help="Processes, one core each.")] = core_count(),
) -> None:
    """Write the result table for a collection. Repeat an interrupted command to resume it."""
    files = gather(inputs, None, videos=True)
    check_destination(out, (file.path for file in files))
    runner = RayRunner(Predictor(model, Options(), workers), files, print_fault)
    with local_cluster(workers):
        runner.write(out)
    finish(runner)


if __name__ == "__main__":
    try:
        typer.run(main)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
