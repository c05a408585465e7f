"""Where the benchmarks read and write."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("NOSEPOSE_DATA", "data")).expanduser()


def peer_file(name: str) -> Path:
    if not (path := DATA / "peers" / name).is_file():
        raise SystemExit(f"{path} is missing; docs/benchmarks.md says where to get it")
    return path
