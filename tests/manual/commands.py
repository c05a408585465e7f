"""Running a command from the manual, or only checking that it is well formed."""

import re
import sys
import tomllib
from importlib.util import find_spec
from itertools import pairwise
from unittest.mock import patch

import typer
from hydra.core.override_parser.overrides_parser import OverridesParser

from nosepose.cli.main import app, main
from nosepose.cli.overrides import for_hydra
from nosepose.training.settings import stage_settings
from tests.support import ROOT, composed

SCRIPTS = {"train.py": "train", "eval.py": "eval"}
UNTIL_STOPPED = ("app", "camera")
OTHER_PROCESSES = (
    "hydra/launcher=",
    "trainer.devices=",
    "trainer=ddp",
    "trainer=gpu",
    "hparams_search=",
)
"""These would train at full size, perhaps on a cluster."""
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def try_command(words, run):
    """Only NosePose's own commands are ever run; of others, we check what they name of ours."""
    program = words[0].rpartition("/")[2]
    if program == "python" and words[1] in SCRIPTS:
        program, words = "nosepose", ["nosepose", SCRIPTS[words[1]], *words[2:]]
    words = [word for word in words if word != "OPTIONS"]
    run &= not any(word.startswith(OTHER_PROCESSES) for word in words)
    if program != "nosepose":
        _check_names(program, words[1:])
    elif run and words[1] not in UNTIL_STOPPED:
        _run(words)
    elif words[1] in SCRIPTS.values():
        _compose(words[1], for_hydra(words[2:]))
    else:
        command = typer.main.get_command(app).commands[words[1]]
        command.make_context(words[1], words[2:])


def _run(words):
    with patch.object(sys, "argv", list(words)):
        try:
            main()
        except SystemExit as stop:
            assert not stop.code, f"it exits with {stop.code}"


def _compose(job, arguments):
    """Every value of a sweep is tried at least once."""
    choices = []
    overrides = [word for word in arguments if word not in ("-m", "--multirun")]
    for override in OverridesParser.create().parse_overrides(overrides):
        if override.is_sweep_override():
            assert overrides != arguments, f"{override.input_line} needs -m"
            key = override.get_key_element()
            choices.append([f"{key}={value}" for value in override.sweep_string_iterator()])
        else:
            choices.append([override.input_line])
    for index in range(max(map(len, choices), default=1)):
        settings = composed(job, *(values[index % len(values)] for values in choices))
        if job == "train":
            stage_settings(settings)


def _check_names(program, arguments):
    for extras in re.findall(r"(?:^|\s)\.\[(.*?)\]", " ".join(arguments)):
        assert set(extras.split(",")) <= PROJECT["optional-dependencies"].keys(), "no such extra"
    if program == "make":
        targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
        assert {word for word in arguments if "=" not in word} <= set(targets), "no such target"
    for before, word in pairwise([program, *arguments]):
        if (program, before) == ("python", "-m") and "." in word and "=" not in word:
            assert find_spec(word), f"no module {word}"
        if re.fullmatch(r"(benchmarks|conf|docs|notebooks|recipes|tests)/[\w/.-]+\.\w+", word):
            assert (ROOT / word).exists(), f"no file {word}"
