"""From a dataset's settings to its records."""

import inspect
from pathlib import Path

from hydra.utils import get_method

from nosepose.datasets import downloads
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
    return reader(**dataset.arguments)


def title(dataset: DatasetSettings) -> str:
    """How a model names data that it trained on; no path of the user's goes into it."""
    note = f" (model-labelled {dataset.model_labelled})" if dataset.model_labelled else ""
    return dataset.name + note
