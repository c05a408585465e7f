"""From options as people type them to overrides in Hydra's grammar."""

import os
import re

from nosepose.errors import InputError

_PATH_KEY = re.compile(
    r"(stages\.[^.]+\.)?(dataset\.(root|table|labels|tags|negatives)|mix|test_on|init)"
    r"|stages\.[^.]+\.dataset|resume|checkpoint|detector|clips|shape|hydra\.(run|sweep)\.dir"
)
_SWEEP_FLAGS = {"-m", "--multirun", "hydra.mode=MULTIRUN"}
_SWEEP_FUNCTION = re.compile(r"(choice|glob|range|shuffle|sort)\(.*\)")
_ITEM = re.compile(r"""\s*(?:"[^"]*"|'[^']*')\s*(?=,|$)|(?:\$\{[^}]*\}|[^,])+""")
_LIST_BODY = re.compile(r"(?<=\[)[^\]]+(?=\])")
# Plain words such as null, quoted values and interpolations.
_HYDRA_READS = re.compile(r"""[\w/.:+?-]*|".*"|'.*'|.*\$\{.*""", re.ASCII)


def for_hydra(arguments: list[str]) -> list[str]:
    """Quote paths, and let dataset=FILE.csv, or dataset.table=FILE alone, choose the table."""
    keys = {argument.partition("=")[0] for argument in arguments}
    sweep = not _SWEEP_FLAGS.isdisjoint(arguments)
    result = []
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if key == "dataset" and _names_tables(value, sweep):
            result.append("dataset=csv")
            key = "dataset.table"
        elif key == "dataset.table" and not keys & {"dataset", "experiment"}:
            result.append("dataset=csv")
        if _PATH_KEY.fullmatch(key.lstrip("+")):
            value = _paths(key, value, sweep)
        result.append(key + equals + value)
    return result


def _names_tables(value: str, sweep: bool) -> bool:
    tables = [item.rstrip("'\"").lower().endswith(".csv") for item in _items(value, sweep)]
    if any(tables) and not all(tables):
        raise InputError(f"dataset={value}: sweep over label tables or named datasets, not both")
    return any(tables)


def _paths(key: str, value: str, sweep: bool) -> str:
    if key.endswith("mix") and value.startswith("["):
        return _LIST_BODY.sub(lambda body: ",".join(map(_quoted, _items(body[0], True))), value)
    if sweep and _SWEEP_FUNCTION.fullmatch(value):
        return value
    return ",".join(map(_quoted, _items(value, sweep and not key.startswith("hydra."))))


def _items(value: str, several: bool) -> list[str]:
    return [item.strip() for item in _ITEM.findall(value)] if several else [value]


def _quoted(path: str) -> str:
    path = os.path.expanduser(path)  # noqa: PTH111 (Path would rewrite the rest)
    if _HYDRA_READS.fullmatch(path):
        return path
    # Between quotes, Hydra takes backslashes for escapes only where a quote follows them.
    escaped = re.sub(r'(\\+)(?="|$)', r"\1\1", path).replace('"', r"\"")
    return f'"{escaped}"'
