"""Who is who in a label table."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator

from nosepose.results.csv_rows import CsvRow, is_missing
from nosepose.results.tables import unguard

_PERSON_COLUMN = re.compile(
    r"(person|subject|participant|identity|individual|patient|speaker|actor|driver|group(?=.))"
    r"[\s_.-]*(id|name|number|no\.?|#)?"
)
_INITIALS = re.compile(r"[A-Z]{2,3}")
_NAMES = {"Na", "Nan"}  # people's; no program spells a missing value so
_FORMULA_ERROR = re.compile(r"#[A-Z/0]+[!?]")


def read_group(row: CsvRow) -> str:
    """The cell as it is written."""
    if _FORMULA_ERROR.fullmatch(text := row.text("group")):
        raise row.error(f"group is {text}, a formula's error; name the person or leave it empty")
    return text


def person_named(cell: str) -> str | None:
    return folded(cell) if cell in _NAMES or not is_missing(cell) else None


def na_is_initials(cells: Collection[str]) -> bool:
    """Whether NA stands among people such as KM and YM, and so may be one of them."""
    others = list(filter(person_named, cells))
    return "NA" in cells and bool(others) and all(map(_INITIALS.fullmatch, others))


def folded(name: str) -> str:
    """Ann and ann are one person: taken as two, they could fall in different splits."""
    name = unicodedata.normalize("NFKC", unguard(name)).casefold()
    return " ".join(name.split()).rstrip(".\0") or name


def check_no_person_column(
    rows: Callable[[], Iterator[CsvRow]], groups: Iterable[str | None]
) -> None:
    """Other columns are ignored, but ignoring this one would put a person in two splits."""
    columns = list(filter(_PERSON_COLUMN.fullmatch, next(rows()).columns))
    firsts: dict[tuple[str, str], tuple[str, str | None]] = {}
    for row, group in zip(rows(), groups, strict=True) if columns else ():
        photo = row.text("image")
        for column in columns:
            if not (name := row.value(column)):
                continue
            other, other_group = firsts.setdefault((column, folded(name)), (photo, group))
            if other != photo and not (group and other_group):
                raise row.error(
                    f"the column {column!r} repeats {name!r} where rows have no group, so it is "
                    "unclear whether it names people, whom splits must keep apart; if it does, "
                    "make it the group column, and if not, give it another name"
                )
