"""A dataset's settings, and from them its records."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal

from hydra.utils import get_method
from omegaconf import OmegaConf
from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    validate_call,
)

from nosepose.datamodules.augment.settings import Folds
from nosepose.datasets.io import downloads
from nosepose.datasets.labelling.detected import with_nose_boxes
from nosepose.datasets.records import BOXES, POSES, TAGS, Record
from nosepose.errors import InputError
from nosepose.results.tables import MODEL_LABELLED
from nosepose.settings import Section, group_files

_READ: ContextVar[dict[str, list[Record]]] = ContextVar("read")


class DatasetSettings(Section):
    """Keys that are not listed here are the reader's arguments."""

    model_config = ConfigDict(extra="allow")
    datamodule: str = Field("nosepose.datamodules.NoseDataModule", alias="_target_")
    name: str
    reader: str
    download: bool = False
    model_labelled: str | None = None
    val: NonNegativeFloat
    test: NonNegativeFloat
    classes: dict[Literal["yaw", "pitch"], Annotated[list[float], Field(min_length=2)]]
    steps: PositiveInt
    augmentation: Folds = 14
    augmented_test: Folds = 1
    detect_at: PositiveInt | None = None
    negatives: str | None = None
    occluders: str | None = None
    masked: str | None = None

    @field_validator("classes")
    @classmethod
    def _rising(cls, classes: dict[str, list[float]]) -> dict[str, list[float]]:
        return {axis: sorted(set(angles)) for axis, angles in classes.items()}

    @property
    def arguments(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def class_angles(self) -> dict[str, list[float]]:
        return {str(axis): angles for axis, angles in self.classes.items()}


def dataset_defaults(name: str) -> dict[str, Any]:
    """What conf/dataset/NAME.yaml says, for use outside a Hydra job."""
    own: Any = OmegaConf.to_container(OmegaConf.load(group_files("dataset")[name]), resolve=True)
    bases = [dataset_defaults(base) for base in own.pop("defaults", []) if base != "_self_"]
    return {key: value for section in (*bases, own) for key, value in section.items()}


def download(dataset: DatasetSettings) -> None:
    if dataset.download:
        downloads.ensure(dataset.name, Path(dataset.arguments["root"]))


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


def reader_of(dataset: DatasetSettings) -> Callable[..., list[Record]]:
    try:
        reader = get_method(dataset.reader)
        inspect.signature(reader).bind(**dataset.arguments)
    except (ImportError, ValueError) as error:
        raise InputError(f"dataset.reader={dataset.reader}: {error.__cause__ or error}") from None
    except TypeError as error:
        raise InputError(f"dataset={dataset.name}: its reader {error}") from None
    return reader


def read_records(dataset: DatasetSettings) -> list[Record]:
    reader = reader_of(dataset)
    download(dataset)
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


def title(dataset: DatasetSettings, records: list[Record]) -> str:
    """How models and reports name a dataset; no path of the user's goes into it."""
    by_model = model_made(dataset, records)
    return f"{dataset.name} ({MODEL_LABELLED} {by_model})" if by_model else dataset.name
