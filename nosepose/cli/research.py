"""`nosepose train` and `nosepose eval`, which train.py and eval.py also call."""

import sys

import typer

from nosepose.cli.extras import check_hydra_runs, needing
from nosepose.cli.overrides import for_hydra
from nosepose.errors import InputError


def run_job(name: str) -> None:
    check_hydra_runs()
    try:
        sys.argv[1:] = for_hydra(sys.argv[1:])
    except InputError as error:
        sys.exit(f"Error: {error}")
    with needing("train"):
        from nosepose.training import jobs

        jobs.run(name)


def train(context: typer.Context) -> None:
    """Train a model, as in: nosepose train dataset=afw"""
    sys.argv[1:] = context.args
    run_job("train")


def evaluate(context: typer.Context) -> None:
    """Score a model, as in: nosepose eval dataset=afw checkpoint=RUN"""
    sys.argv[1:] = context.args
    run_job("evaluate")
