"""The package as users install it: built as a wheel, and run outside the checkout."""

import ast
import csv
import os
import subprocess
import sys
import zipfile
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tests.support import PORTRAIT, ROOT, python

# Runs the wheel's command as if the modules named in the first argument were not installed.
COMMAND = """
import os, sys
from importlib.metadata import entry_points
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
import nosepose
assert nosepose.__file__.startswith(os.environ["PYTHONPATH"]), nosepose.__file__
entry_points(group="console_scripts")["nosepose"].load()()
"""
PROVIDERS = metadata.packages_distributions()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    built = python("-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    assert built.returncode == 0, built.stderr
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


@pytest.fixture(scope="module")
def package(site):
    return metadata.Distribution.at(next(site.glob("*.dist-info")))


def required(package, *extras):
    return {
        canonicalize_name(requirement.name)
        for requirement in map(Requirement, package.requires)
        if not requirement.marker
        or any(requirement.marker.evaluate({"extra": extra}) for extra in extras or [""])
    }


def providers(module):
    return set(map(canonicalize_name, PROVIDERS.get(module, [module])))


def brought_by(names):
    """These packages and all that they depend on."""
    found, waiting = set(), set(names)
    while waiting:
        found.add(name := waiting.pop())
        if (installed := metadata.distribution(name)).requires:
            waiting |= required(installed) - found
    return found


def run(site, folder, *arguments, without=()):
    command = [sys.executable, "-c", COMMAND, " ".join(without), *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(site)}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def beyond_the_tool(package):
    tool = brought_by(required(package)) | {"nosepose"}
    modules = {name for name in PROVIDERS if not providers(name) & tool} - sys.stdlib_module_names
    assert {"torch", "hydra", "sklearn"} <= modules
    return modules


def test_it_holds_the_package_the_configs_and_the_terms(site):
    def files(folder):
        paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(folder).as_posix() for path in paths if path.is_file()}

    configs = {f"conf/{name}" for name in files(ROOT / "conf")}
    assert files(site / "nosepose") == files(ROOT / "nosepose") | configs
    (terms,) = site.glob("*.dist-info/licenses")
    assert files(terms) == {"LICENSE", "docs/model-card.md"}


def test_it_installs_from_the_oldest_python_that_it_names(package):
    allowed = SpecifierSet(package.metadata["Requires-Python"])
    named = [line.split()[-1] for line in package.metadata.get_all("Classifier") if ":: 3." in line]
    versions = [f"3.{minor}" for minor in range(30)]
    assert list(allowed.filter(versions)) == versions[versions.index(named[0]) :]
    assert f"Python {named[0]} to {named[-1]}" in package.metadata["Description"]


def test_the_tools_dependencies_have_upper_bounds(package):
    tool = [each for each in map(Requirement, package.requires) if not each.marker]
    assert tool and [each.name for each in tool if "9999" in each.specifier] == []


def test_it_declares_every_package_that_it_imports(site, package):
    imported = set()
    for path in site.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    declared = required(package, *set(package.metadata.get_all("Provides-Extra")) - {"dev"})
    outside = imported - sys.stdlib_module_names - {"nosepose"}
    assert not {module for module in outside if not providers(module) & declared}


def test_the_tool_runs_on_its_own_dependencies(site, beyond_the_tool, tmp_path):
    done = run(site, tmp_path, "predict", PORTRAIT, "--draw", "drawn", without=beyond_the_tool)
    assert done.returncode == 0, done.stderr
    (row,) = csv.DictReader(done.stdout.splitlines())
    assert float(row["x1"]) < 264 < float(row["x2"]) and abs(float(row["yaw"])) < 15


@pytest.mark.parametrize("command", ["train", "app"])
def test_a_missing_extra_gives_its_install_line(site, beyond_the_tool, tmp_path, command):
    done = run(site, tmp_path, command, without=beyond_the_tool)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert f'pip install ".[{command}]"' in done.stderr


def test_the_kit_finds_its_configs(site, tmp_path):
    done = run(site, tmp_path, "train", "dataset=afw", "--cfg", "job")
    assert "reader: nosepose.datasets.afw.read" in done.stdout, done.stderr
