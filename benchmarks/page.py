"""Tables for the manual, each kept between a pair of comments that name it."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.folders import ROOT
from nosepose.files import writing_text

README, RESULTS = ROOT / "README.md", ROOT / "docs" / "results.md"
MODEL_CARD = ROOT / "docs" / "model-card.md"
Tables = dict[tuple[Path, str], str]
"""Markdown, by its page and the name of its comments."""


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Markdown. A short row ends in empty cells."""
    filled = ([*row, *[""] * (len(header) - len(row))] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *filled])


def rewrite(page: Path, name: str, text: str) -> None:
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    old = page.read_text(encoding="utf-8")
    new, count = re.subn(f"{start}.*{end}", lambda _: f"{start}\n{text}\n{end}", old, flags=re.S)
    if not count:
        raise SystemExit(f"{page} has no {start} and {end} to write between")
    with writing_text(page) as stream:
        stream.write(new)
