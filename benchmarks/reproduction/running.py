"""Carrying out the runs that are not done yet."""

import json
import logging
import time
from collections.abc import Mapping, Sequence
from datetime import datetime

from benchmarks.reproduction.runs import INPUTS_FILE, Run, Workspace
from nosepose.errors import InputError
from nosepose.files import writing_text
from nosepose.training import experiment
from nosepose.training.runs.folder import read_config, sole_writer
from nosepose.training.tasks import assessment

log = logging.getLogger(__name__)

OUTDATED_FOLDER = "outdated"
LOCK_FILE = "running.lock"


def log_progress() -> None:
    logging.basicConfig(format="%(asctime)s  %(message)s", datefmt="%H:%M:%S")
    for name in ("nosepose", "benchmarks"):
        logging.getLogger(name).setLevel(logging.INFO)
    logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)


def plan(
    workspace: Workspace,
    experiments: Mapping[str, Sequence[int | None]],
    names: Sequence[str],
    seeds: int,
) -> list[Run]:
    """The runs of the experiments that match `names`, seed by seed, each after those it needs."""
    for name in names:
        if not any(name in experiment for experiment in experiments):
            raise InputError(f"no experiment's name holds {name!r}; the page lists them")
    runs = [
        Run(workspace, experiment, seed, grid)
        for seed in range(seeds)
        for experiment, grids in experiments.items()
        if not names or any(name in experiment for name in names)
        for grid in grids
    ]
    wanted = [run for run in runs if run.seed == 0 or run.seeded]
    return list(dict.fromkeys(one for run in wanted for one in (*run.needs.values(), run)))


def run_all(workspace: Workspace, runs: Sequence[Run], download: bool = False) -> list[Run]:
    """Run or resume each whose data is present. Returns those whose input was refused."""
    if not runs:
        return []
    failed, absent = [], set()
    with sole_writer(workspace.out, LOCK_FILE):
        for run in runs:
            if run.experiment in absent:
                continue
            try:
                if missing := run.missing_data(download):
                    log.info(f"{run.experiment}: not run, as there is no {missing[0]}")
                    absent.add(run.experiment)
                else:
                    _bring_up_to_date(run)
            except InputError as error:
                log.error(f"{run}: {error}")
                failed.append(run)
    return failed


def _bring_up_to_date(run: Run) -> None:
    if run.outdated():
        kept = run.workspace.out / OUTDATED_FOLDER / f"{datetime.now():%Y-%m-%d_%H-%M-%S_%f}"
        kept /= str(run)
        kept.parent.mkdir(parents=True)
        run.folder.rename(kept)
        log.info(f"{run}: its settings, weights or labels have changed; moved to {kept}")
    if run.finished:
        return
    log.info(f"{run}: {'resuming' if run.started else 'starting'}")
    began = time.process_time()
    config = read_config(run.folder) if run.started else run.config
    config = config | {"threads": run.workspace.threads}
    with writing_text(run.folder / INPUTS_FILE) as stream:
        json.dump(run.inputs(), stream)
    (experiment.train if run.trains else assessment.evaluate)(config, run.folder)
    log.info(f"{run}: done in {time.process_time() - began:.0f} s of CPU time")
