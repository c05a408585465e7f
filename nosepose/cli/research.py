"""`nosepose train` and `nosepose eval`, which train.py and eval.py also call."""

import sys

import typer

from nosepose.cli.extras import needing


def with_label_table(arguments: list[str]) -> list[str]:
    """Let dataset=FILE.csv, or dataset.table=FILE alone, mean what they plainly do."""
    keys = {argument.partition("=")[0] for argument in arguments}
    result = []
    for argument in arguments:
        key, _, value = argument.partition("=")
        if key == "dataset" and value.lower().endswith(".csv"):
            result += ["dataset=csv", f'dataset.table="{value}"']
        elif key == "dataset.table" and not keys & {"dataset", "experiment"}:
            result += ["dataset=csv", argument]
        else:
            result.append(argument)
    return result


def run_job(name: str) -> None:
    sys.argv[1:] = with_label_table(sys.argv[1:])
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
