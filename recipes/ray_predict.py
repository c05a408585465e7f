"""Poses for a large collection, on Ray Data: python recipes/ray_predict.py FOLDER --out poses.csv

The table is that of `nosepose predict`. Each file is read in a worker process, so even one that
crashes a decoder costs only its own rows.
"""

import io
import json
import logging
import math
import os
import secrets
import sqlite3
import sys
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any
from unittest import mock

import cv2
import typer

from nosepose import InputError, NosePose
from nosepose.api import SMALLEST_FACE
from nosepose.cli.extras import needing
from nosepose.cli.options import DetectorOption, FovOption, MinFaceOption, PoseOption
from nosepose.files import writing_text
from nosepose.media.photos import read_photo
from nosepose.media.video import is_video
from nosepose.pipeline.inputs import Source, gather
from nosepose.results.presentation import COLUMNS, PLAIN, Row
from nosepose.results.tables import write_csv
from nosepose.results.writers import check_destination
from nosepose.workers import core_count

_PHOTOS_A_BLOCK = 64


class Predictor:
    """One in each worker. Its input and output are JSON, as a name need not be valid UTF-8."""

    def __init__(self, options: dict[str, Any]) -> None:
        cv2.setNumThreads(1)
        self.model = NosePose(**options)

    def __call__(self, block: dict[str, str]) -> dict[str, str]:
        files = json.loads(block["item"])
        return {"item": json.dumps([(key, *self.result(Path(name))) for name, key in files])}

    def result(self, path: Path) -> tuple[str, str]:
        """The file's lines of the table, and its error if any."""
        rows, error = [], ""
        try:
            for row in self.rows(path):  # a damaged video keeps its frames up to the damage
                rows.append(row)
        except InputError as fault:
            error = str(fault)
        except Exception as fault:
            error = f"{path}: {fault!r}"
        return _csv(rows).partition("\n")[2], error

    def rows(self, path: Path) -> Iterator[Row]:
        name = Source(path).name
        if is_video(path):
            for frame in self.model.track(path):
                yield from PLAIN.frame_rows(name, frame)
        else:
            rgb = read_photo(path)
            for row in PLAIN.rows(rgb, self.model(rgb)) or [{}]:
                yield {"source": name} | row


def _csv(rows: list[Row]) -> str:
    text = io.StringIO()
    write_csv(text, COLUMNS, rows)
    return text.getvalue()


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


def predict(
    paths: list[Path],
    out: Path,
    workers: int,
    options: dict[str, Any],
    predictor: type[Predictor] = Predictor,
) -> list[str]:
    """Write the table on the running Ray, and return a message for each file that failed."""
    models = [_stamp(Path(options[key])) for key in ("pose", "detector") if options.get(key)]
    keys = {path: ascii((_stamp(path), options, models)) for path in paths}
    progress = out.with_name(f".{out.name}.progress")
    out.parent.mkdir(parents=True, exist_ok=True)
    progress.touch(0o600)  # it holds the rows of a table that may be private
    with closing(sqlite3.connect(progress)) as done:
        done.execute("CREATE TABLE IF NOT EXISTS files (key PRIMARY KEY, result, failed)")
        done.execute("DELETE FROM files WHERE failed")  # perhaps it can be read now
        # A crash loses its whole block, so what is left is tried again a file at a time.
        for together in (_PHOTOS_A_BLOCK, 1):
            known = {key for (key,) in done.execute("SELECT key FROM files")}
            left = {path: key for path, key in keys.items() if key not in known}
            for results in _on_ray(left, together, workers, options, predictor):
                entries = [
                    (k, json.dumps([rows, error]), bool(error)) for k, rows, error in results
                ]
                done.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", entries)
                done.commit()
        errors = _write(done, keys, out)
    progress.unlink()
    return errors


def _stamp(path: Path) -> tuple[object, ...]:
    """Changes with the file, so that a resumed run never uses stale rows."""
    status = path.stat() if os.access(path, os.R_OK) else None
    return str(path), status and (status.st_size, status.st_mtime_ns, status.st_ino)


def _on_ray(
    keys: dict[Path, str],
    together: int,
    workers: int,
    options: dict[str, Any],
    predictor: type[Predictor],
) -> Iterator[list[list[str]]]:
    """For each block that was finished, its files' keys, rows and errors."""
    import ray.data

    if not keys:
        return
    photos = [path for path in keys if not is_video(path)]
    size = max(1, min(together, math.ceil(len(photos) / workers)))
    blocks = [[path] for path in keys if is_video(path)]  # the long tasks first
    blocks += [photos[start : start + size] for start in range(0, len(photos), size)]
    items = [json.dumps([(str(path), keys[path]) for path in block]) for block in blocks]
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    context = ray.data.DataContext.get_current()
    context.max_errored_blocks = -1
    context.enable_progress_bars = sys.stderr.isatty()
    results = ray.data.from_items(items, override_num_blocks=len(items)).map(
        predictor,
        fn_constructor_args=[options],
        compute=ray.data.ActorPoolStrategy(
            size=min(workers, len(blocks)), max_tasks_in_flight_per_actor=1
        ),
        num_cpus=1,
        max_task_retries=0,  # by default, Ray gives a file that crashes to a worker for ever
    )
    for batch in results.iter_batches(batch_size=None, prefetch_batches=0):
        yield from map(json.loads, batch["item"])


def _write(done: sqlite3.Connection, keys: dict[Path, str], out: Path) -> list[str]:
    errors, any_rows = [], False
    with writing_text(out.resolve()) as table:  # a link stays one
        table.write(_csv([]))
        for path, key in keys.items():
            found = done.execute("SELECT result FROM files WHERE key = ?", [key]).fetchone()
            rows, error = json.loads(found[0]) if found else ("", f"{path}: its worker crashed")
            table.write(rows)
            errors += [error] * bool(error)
            any_rows |= bool(rows)
        if not any_rows:  # an empty table must not replace an earlier one
            raise InputError(f"no file could be read; the first: {errors[0]}")
    return errors


def main(
    inputs: Annotated[list[Path], typer.Argument(help="Photos, videos and folders of them.")],
    out: Annotated[Path, typer.Option(help="The .csv table to write.")],
    workers: Annotated[int, typer.Option(min=1, help="Processes, one core each.")] = core_count(),
    pose: PoseOption = None,
    detector: DetectorOption = None,
    min_face: MinFaceOption = SMALLEST_FACE,
    fov: FovOption = None,
) -> None:
    """Write the result table for a collection. Repeat an interrupted command to resume it."""
    options: dict[str, Any] = {"pose": pose, "detector": detector, "min_face": min_face, "fov": fov}
    try:
        if out.suffix.lower() != ".csv":
            raise InputError(f"--out {out}: name a file that ends in .csv")
        paths = [source.path for source in gather(inputs, None, videos=True)]
        check_destination(out, paths)
        NosePose(**options)  # a bad option is refused here, not in every worker
        with local_cluster(workers):
            errors = predict(paths, out, workers, options)
    except (InputError, OSError, sqlite3.Error) as error:
        sys.exit(f"Error: {error}")
    for message in errors:
        print(f"Error: {message}", file=sys.stderr)
    if errors:
        sys.exit(
            f"{len(errors)} of {len(paths)} files were not read in full; the rest are in {out}"
        )


if __name__ == "__main__":
    typer.run(main)
