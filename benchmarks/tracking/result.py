"""A line of the tracking benchmark's table."""

from typing import Any, NamedTuple

MODES: dict[str, dict[str, Any]] = {"live": {}, "two-way": {"two_way": True}}


class Result(NamedTuple):
    test: str
    measured: str
    target: str = ""
    met: bool | None = None
