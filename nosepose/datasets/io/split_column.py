"""Which column of a label table prescribes the split, and what its cells mean."""

import re
from collections.abc import Callable, Iterator

from nosepose.results.csv_rows import CsvRow, squeezed

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SYNONYM = re.compile(r"(data)?(set|subset|split|partition|fold)(name|type)?|usage|train/?test")
_NUMBERED = re.compile(r"(k|cv)?fold|partition")
_FLAG = re.compile(rf"(is)?({'|'.join(SPLIT_WORDS)})")
_TRUTH_VALUES = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no"}


def read_split(row: CsvRow, column: str = "split") -> str | None:
    word = row.value(column).lower()
    if word and word not in SPLIT_WORDS:
        raise row.error(f"{column} is {row.text(column)!r}; write train, val or test, or nothing")
    return SPLIT_WORDS.get(word)


def other_split_column(rows: Callable[[], Iterator[CsvRow]]) -> str | None:
    """For a table with nothing under `split`: the column that holds its split, such as `subset`.

    One that only may is refused, for a split drawn anew would train on the user's test photos.
    """
    first = next(rows())
    words: dict[str, set[str]] = {name: set() for name in first.columns if _may_split(first, name)}
    for row in rows() if words else ():
        for name, met in words.items():
            met.add(row.value(name).lower())
    named = [
        name
        for name, met in words.items()
        if _SYNONYM.fullmatch(_bare(name)) and met & SPLIT_WORDS.keys()
    ]
    if len(named) == 1:
        return named[0]
    if named:
        raise first.error(
            f"the columns {named[0]!r} and {named[1]!r} both name splits; call one of them split"
        )
    # An empty column named split is how a table asks for a drawn one.
    for name, met in words.items() if "split" not in first.columns else ():
        if _divides(_bare(name), met - {""}):
            raise first.error(
                f"the column {name!r} seems to divide the rows for training and testing; to keep "
                "that, write train, val or test in a column named split, and to have the split "
                "drawn at random, add that column empty"
            )
    return None


def _bare(name: str) -> str:
    return squeezed(name).replace(".", "")


def _may_split(first: CsvRow, name: str) -> bool:
    """Judged on one row, so that most tables are read only once."""
    if any(pattern.fullmatch(_bare(name)) for pattern in (_SYNONYM, _NUMBERED, _FLAG)):
        return name != "split"
    return first.cells.get(name, "").strip().lower() in SPLIT_WORDS


def _divides(name: str, words: set[str]) -> bool:
    if words <= SPLIT_WORDS.keys():
        return len(words) > 1
    if _NUMBERED.fullmatch(name):
        return len(words) > 1 and all(word.removesuffix(".0").isdigit() for word in words)
    return bool(_FLAG.fullmatch(name)) and words <= _TRUTH_VALUES
