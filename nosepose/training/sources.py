"""From a dataset's settings to its records."""

import inspect
from pathlib import Path

from hydra.utils import get_method

from nosepose.datasets import downloads
from nosepose.datasets.detected import with_nose_boxes
from nosepose.datasets.records import Record
from nosepose.errors import InputError
from nosepose.training.settings import DatasetSettings


def read_records(dataset: DatasetSettings) -> list[Record]:
    reader = get_method(dataset.reader)
    try:
        inspect.signature(reader).bind(**dataset.arguments)
    except TypeError as error:
        raise InputError(f"dataset={dataset.name}: its reader {error}") from None
    if dataset.download:
        downloads.ensure(dataset.name, Path(dataset.arguments["root"]))
    return with_nose_boxes(reader(**dataset.arguments))


def title(dataset: DatasetSettings, records: list[Record]) -> str:
    """How models and reports name a dataset; no path of the user's goes into it."""
    by_model = dataset.model_labelled or ("rows" if any(r.model_labelled for r in records) else "")
    return f"{dataset.name} (model-labelled {by_model})" if by_model else dataset.name
