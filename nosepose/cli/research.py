"""`nosepose train` and `nosepose eval`, which train.py and eval.py also call."""

import sys

import typer

from nosepose.cli.extras import check_hydra_runs, needing
from nosepose.cli.overrides import for_hydra
from nosepose.errors import InputError


def run_job(name: str, arguments: list[str] | None = None) -> None:
    check_hydra_runs()
    try:
        overrides = for_hydra(sys.argv[1:] if arguments is None else arguments)
    except InputError as error:
        sys.exit(f"Error: {error}")
    with needing("train"):
        from nosepose.training import jobs

        jobs.run(name, overrides)


def train(context: typer.Context) -> None:
    """Train a model, as in: nosepose train dataset=afw"""
    run_job("train", context.args)


def evaluate(context: typer.Context) -> None:
    """Score a model, as in: nosepose eval dataset=afw checkpoint=RUN"""
    run_job("evaluate", context.args)
