"""The sh and python blocks of the README and docs/ run, each page's in order in one folder.

Their inputs are tiny and their trainings last two steps; see manual/workspace.py. A block that
needs hardware, a dataset, an account or hours has a line before it that says why:

    <!-- not run: needs two GPUs -->

Its commands must still parse or compose, and its Python must compile and find its imports.
Commands that run until stopped or that start other processes are always treated so.
"""

import ast
import shutil
import socket
import traceback

import pytest
import timm
from matplotlib.figure import Figure

from nosepose.settings import Section
from tests.manual import workspace
from tests.manual.blocks import blocks_of, commands_of
from tests.manual.commands import try_command
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    workspace.write_files(folder)
    return folder


@pytest.fixture(autouse=True)
def small_and_offline(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    monkeypatch.delenv("NOSEPOSE_DATA", raising=False)
    monkeypatch.setenv("WANDB_MODE", "disabled")
    validate, create = Section.model_validate.__func__, timm.create_model

    def validate_small(kind, settings):
        validate(kind, settings)
        return validate(kind, workspace.shrunk(settings))

    def untrained(name, pretrained=False, **options):
        return create(name, **options)

    def refuse(*_, **__):
        raise RuntimeError("this example needs the network")

    monkeypatch.setattr(Section, "model_validate", classmethod(validate_small))
    monkeypatch.setattr(timm, "create_model", untrained)
    monkeypatch.setattr(Figure, "draw", lambda *_: None)  # most of a tiny run's time
    for owner, name in (
        (socket, "getaddrinfo"),
        (socket.socket, "connect"),
        (socket.socket, "sendto"),
    ):
        monkeypatch.setattr(owner, name, refuse)


def try_python(block, names):
    tree = ast.parse(block.text)
    if block.marked:
        imports = (node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom))
        tree.body = [node for node in imports if "nosepose" in ast.unparse(node)]
    exec(compile(tree, f"block at line {block.line}", "exec"), names)


def faults(markdown):
    found, names = [], workspace.variables()
    for block in blocks_of(markdown):
        for words in commands_of(block.text) if block.language == "sh" else [None]:
            try:
                try_command(words, not block.marked) if words else try_python(block, names)
            except (Exception, SystemExit) as error:
                traceback.print_exc()
                found.append(f"line {block.line}, {' '.join(words or ['Python'])}: {error!r}")
    return found


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_examples_work(page):
    if found := faults(page.read_text("utf-8")):
        pytest.fail("\n".join([page.name, *found]), pytrace=False)


@pytest.mark.parametrize("mark", ["", "<!-- not run: takes hours -->\n"])
@pytest.mark.parametrize(
    "block",
    [
        "sh\nnosepose predict photo.jpg --no-such-option",
        "sh\ncd .. && X=1 python train.py -m \\\n  seed=0,1 fit.step=3  # a comment",
        "sh\npython train.py model.target=roll",
        "sh\nmake tests",
        'sh\npip install ".[training]"',
        "sh\npython -m benchmarks.nothing",
        "python\nfrom nosepose import Nothing",
        "python\nprint(",
    ],
)
def test_a_wrong_example_is_found(mark, block):
    assert len(faults(f"{mark}```{block}\n```")) == 1


def test_only_a_marked_block_is_not_run():
    block = "```sh\nnosepose predict absent.jpg\n```\n```python\nposes.nothing\n```\n"
    assert len(faults(block)) == 2
    assert len(faults(f"<!-- not run: needs a photo -->\n{block}")) == 1
