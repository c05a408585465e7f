"""The files of conf/experiment/, and the published tables that name them."""

import pytest

from benchmarks.reproduction.catalogue import GRIDS, Scores, experiments, read_chapters
from benchmarks.reproduction.running import plan
from benchmarks.reproduction.runs import Run, Workspace
from nosepose.settings import CONF, validate
from nosepose.training.settings import stage_settings
from nosepose.training.tasks.assessment import _TASKS

FOLDER = CONF / "experiment"
FILES = sorted(
    path.relative_to(FOLDER).with_suffix("").as_posix()
    for path in FOLDER.rglob("*.yaml")
    if path.parent.name != "protocol"
)
CHAPTERS = read_chapters()
TABLES = [table for chapter in CHAPTERS for table in chapter.tables]


@pytest.mark.parametrize("name", FILES)
def test_every_experiment_composes_and_validates(name, tmp_path):
    run = Run(Workspace(tmp_path), name)
    if run.trains:
        *_, settings = stage_settings(run.config).values()
    else:
        settings = validate(_TASKS[run.config["task"]][0], run.config)
        assert all(needed.experiment in FILES and needed.trains for needed in run.needs.values())
    if "/" in name:  # its folder is named after the data that it is scored on
        scored = getattr(settings, "test_on", None) or getattr(settings, "dataset", None)
        assert name.partition("/")[0] in (scored.name if scored else settings.clips)


def test_the_page_runs_every_experiment_of_a_dataset_folder_and_no_missing_one(tmp_path):
    planned = {run.experiment for run in plan(Workspace(tmp_path), experiments(CHAPTERS), [], 1)}
    assert planned == {name for name in FILES if "/" in name}
    for table in TABLES:
        plotted = {plot.experiment for plot in table.plots} if isinstance(table, Scores) else set()
        assert plotted <= {row.experiment for row in table.rows}


def test_every_table_and_results_figure_of_the_papers_has_a_place():
    photos = {1, 4, 8, 11, 13, 15, 18}
    thesis = {"Table 2.1", *(f"Table 3.{n}" for n in range(1, 18))}
    thesis |= {f"Figure 3.{n}" for n in range(1, 23) if n not in photos}
    thesis |= {"Figure 4.1", "Figure 4.2", "Figure 4.5"}
    assert thesis <= {place for table in TABLES for place in table.thesis}
    paper = {place for table in TABLES for place in table.paper}
    assert paper == {"Table I", "Table II", "Table III", "Table IV"}


def test_a_subregion_experiment_sweeps_the_same_grids_by_itself():
    sweep = ",".join(f"[{grid}]" for grid in GRIDS)
    assert f'model.grids: "{sweep}"' in (FOLDER / "protocol/subregions.yaml").read_text()
