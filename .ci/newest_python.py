"""Print the path of the newest Python that the package names, on PATH or in pyenv."""

import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
versions = re.findall(r"Python :: (3\.\d+)", "\n".join(project["project"]["classifiers"]))
pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser() / "versions"

for version in reversed(versions):
    for python in shutil.which(f"python{version}"), *pyenv.glob(f"{version}.*/bin/python"):
        # pyenv puts a shim on PATH for every version, and it fails unless that one is chosen.
        if python and not subprocess.run([python, "-V"], capture_output=True).returncode:
            print(python)
            raise SystemExit
raise SystemExit(f"None of Python {', '.join(versions)} is installed; set NEWEST_PYTHON")
