"""Where the benchmarks read and write."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("NOSEPOSE_DATA", "data")).expanduser()
