"""From a dataset's settings to its records."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Any

from hydra.utils import get_method
from pydantic import ValidationError, validate_call

from nosepose.datasets.io import downloads
from nosepose.datasets.labelling.detected import with_nose_boxes
from nosepose.datasets.records import BOXES, POSES, TAGS, Record
from nosepose.errors import InputError
from nosepose.evaluation.reports.report import Report
from nosepose.results.tables import MODEL_LABELLED
from nosepose.training.settings import DatasetSettings

_READ: ContextVar[dict[str, list[Record]]] = ContextVar("read")


@contextmanager
def reading_once() -> Iterator[None]:
    """Within the block, stages and folds share each dataset's records."""
    token = _READ.set({})
    try:
        yield
    finally:
        _READ.reset(token)


def records_of(dataset: DatasetSettings) -> list[Record]:
    known, key = _READ.get({}), repr((dataset.reader, dataset.arguments))
    if key not in known:
        known[key] = read_records(dataset)
    return list(known[key])


def read_records(dataset: DatasetSettings) -> list[Record]:
    reader = get_method(dataset.reader)
    try:
        inspect.signature(reader).bind(**dataset.arguments)
    except TypeError as error:
        raise InputError(f"dataset={dataset.name}: its reader {error}") from None
    if dataset.download:
        downloads.ensure(dataset.name, Path(dataset.arguments["root"]))
    checked = validate_call(config={"arbitrary_types_allowed": True})(reader)
    try:
        records = checked(**dataset.arguments)
    except ValidationError as error:
        problem = error.errors()[0]
        option = problem["loc"][0]
        value = dataset.arguments.get(str(option))
        raise InputError(f"dataset.{option}={value}: {problem['msg']}") from None
    return with_nose_boxes(records)


def reader_extra(dataset: DatasetSettings, name: str) -> Callable[..., Any] | None:
    """The function `landmarks` or `clips` beside the dataset's reader, if there is one."""
    return getattr(import_module(get_method(dataset.reader).__module__), name, None)


def model_made(dataset: DatasetSettings, records: list[Record]) -> str:
    """What is model-labelled, in words; empty if nothing is."""
    supplied = {what for record in records for what in record.supplied}
    declared = dataset.model_labelled or ""
    if not declared and any(record.model_labelled and not record.supplied for record in records):
        declared = "rows"
    further = [what for what in (POSES, BOXES, TAGS) if what in supplied and what not in declared]
    return " and ".join(filter(None, [declared, *further]))


def mark_model_labelled(
    report: Report, dataset: DatasetSettings, faces: list[Record], split: str
) -> None:
    """Say so in the report's metrics, rows and plots, any of which may be read alone."""
    if not (made := model_made(dataset, faces)):
        return
    count = len(faces) if dataset.model_labelled else sum(face.model_labelled for face in faces)
    report.add_metrics(split, {"model_labelled_faces": count})
    for row in report.predictions:
        row["dataset"] = f"{dataset.name} ({MODEL_LABELLED} {made})"
    for figure in report.plots.values():
        figure.supxlabel(f"With {MODEL_LABELLED} {made}", size=9, parse_math=False)


def title(dataset: DatasetSettings, records: list[Record]) -> str:
    """How models and reports name a dataset; no path of the user's goes into it."""
    by_model = model_made(dataset, records)
    return f"{dataset.name} ({MODEL_LABELLED} {by_model})" if by_model else dataset.name
