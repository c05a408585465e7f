"""The runner of the papers' experiments, end to end on a few rendered heads."""

import json
import re
import shutil
import statistics

import pytest
import typer
from filelock import FileLock
from PIL import Image
from pydantic import ValidationError
from typer.testing import CliRunner

from benchmarks import trainings
from benchmarks.reproduction.__main__ import main, reproduce
from benchmarks.reproduction.catalogue import GRIDS, Chapter, Plot, experiments
from benchmarks.reproduction.running import LOCK_FILE, plan
from benchmarks.reproduction.runs import Run, Workspace
from nosepose.datasets.records import fingerprint
from nosepose.errors import InputError
from nosepose.settings import CONF
from nosepose.training import checkpoints
from tests.support import write_table

SVM = "{descriptors: [lgip37, lbp], grids: [1, 2], costs: [32], gammas: [1], search_folds: 2}"
FILES = {
    "svm": ("svm", f"model: {SVM}\naugment: {{folds: 1}}"),
    "folds": ("svm", f"model: {SVM}\naugment: {{folds: 1}}\nfolds: 2"),
    "again": (None, "checkpoint: tiny/svm"),
    "shipped": (None, "checkpoint: shipped"),
    "absent": ("svm", "mix: [afw]"),
    "refused": ("svm", "folds: 99"),
}
WAITING = r"Scores \(strict / weak\)"


def scores(*names, plots=()):
    rows = [{"label": name, "experiment": f"tiny/{name}", "published": [1.5]} for name in names]
    rows.append({"label": "quoted", "published": [11.113]})
    table = {"kind": "scores", "title": "Scores", "metrics": ["mae"], "rows": rows}
    return table | {"plots": list(plots)}


class Project:
    def __init__(self, root):
        self.workspace = Workspace(root / "runs", root / "conf", threads=1)
        self.page, self.labels = root / "docs/page.md", root / "data/csv/noses.csv"

    def reproduce(self, *tables, seeds=1):
        chapters = [Chapter(title="Tiny", tables=tables)]
        runs = plan(self.workspace, experiments(chapters), [], seeds)
        reproduce(self.workspace, chapters, runs, self.page)

    def run(self, name, seed=0, grid=None):
        return Run(self.workspace, f"tiny/{name}", seed, grid)

    def row(self, label):
        (line,) = re.findall(rf"^\| {label} \|(.*)\|$", self.page.read_text("utf-8"), re.MULTILINE)
        return [cell.strip() for cell in line.split("|")]

    def written(self):
        files = self.workspace.out.glob("tiny/*/*/metrics.json")
        return {f"{path.parts[-3]}/{path.parts[-2]}": path.stat().st_mtime_ns for path in files}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("reproduction")
    write_table(root / "data/csv", 40)
    (shutil.copytree(CONF, root / "conf") / "experiment/tiny").mkdir()
    for name, (model, body) in FILES.items():
        groups = "override /dataset: csv" + (f", override /model: {model}" if model else "")
        text = f"# @package _global_\ndefaults: [{groups}]\n{body}\n"
        (root / f"conf/experiment/tiny/{name}.yaml").write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NOSEPOSE_DATA", str(root / "data"))
        Project(root).reproduce(scores("svm"), seeds=2)
        Project(root).reproduce(scores("again", "shipped"))
    return root


@pytest.fixture
def project(finished, tmp_path, monkeypatch):
    """A copy elsewhere, which also shows that runs survive a move of the data and themselves."""
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("NOSEPOSE_DATA", str(tmp_path / "data"))
    return Project(tmp_path)


def test_the_page_shows_the_runs_metrics_with_their_seeds_beside_the_published_ones(project):
    plot = {"caption": "The SVM", "experiment": "tiny/svm"}
    search = {"kind": "descriptors", "title": "Search"}
    search["rows"] = [{"label": "Heads", "experiment": "tiny/svm"}]
    project.reproduce(scores("svm", "again", "shipped", "folds", "absent", plots=[plot]), search)

    errors = [project.run("svm", seed).metrics()["test/mae"] for seed in (0, 1)]
    assert errors[0] != errors[1]
    spread = f"{statistics.mean(errors):.1f} ± {statistics.stdev(errors):.1f}"
    assert project.row("svm") == ["1.50", spread, "2", "8", "`tiny/svm`"]
    assert project.row("again")[1:3] == [f"{errors[0]:.1f}", "1"]
    assert project.row("shipped")[2:4] == ["fixed weights", "40"]
    folds = project.run("folds").metrics()
    spread = f"{folds['test/mae']:.1f} ± {folds['test/mae_std']:.1f}"
    assert project.row("folds")[1:4] == [spread, "1 (2 folds)", "40"]
    assert project.row(WAITING) == ["`afw`", "`tiny/absent` 1.50"]
    assert project.row("quoted") == ["11.113", "", "", "", ""]
    seeds, one, four, nine, *_ = project.row("Heads, LBP")
    assert (seeds, nine) == ("2", "–") and "±" in one and "±" in four

    shown = re.findall(r"!\[.*\]\((.*)\)", project.page.read_text("utf-8"))
    assert [Image.open(project.page.parent / path).format for path in shown] == ["PNG"] * 2
    project.reproduce(scores("svm"))
    assert not list(project.page.parent.rglob("*.png"))


def test_a_sweep_over_subregions_counts_a_seed_once_all_its_grids_are_done(project):
    row = {"label": "Heads", "experiment": "tiny/svm", "metric": "test/mae"}
    table = {"kind": "subregions", "title": "Grids", "rows": [row | {"published": [*GRIDS]}]}
    assert project.run("svm", grid=3).config["model"]["grids"] == [3]
    for seed, grid in [*((0, grid) for grid in GRIDS), (1, 1)]:
        run = project.run("svm", seed, grid)
        run.folder.mkdir()
        (run.folder / "config.yaml").write_text(json.dumps(run.config))
        (run.folder / "inputs.json").write_text(json.dumps(run.inputs()))
        (run.folder / "metrics.json").write_text(json.dumps({"test/mae": 10 * grid + seed}))
    project.reproduce(table, seeds=0)
    assert project.row("Heads: thesis") == ["", *(f"{grid}.00" for grid in GRIDS)]
    assert project.row("Ours, `tiny/svm`") == ["1", *(f"{grid}0.0" for grid in GRIDS)]


def test_only_the_interrupted_run_is_taken_up_and_its_model_is_kept(project):
    run, before = project.run("svm", 1), project.written()
    metrics, trained = run.metrics(), checkpoints.locate(run.folder).stat().st_mtime_ns
    (run.folder / "metrics.json").unlink()
    project.reproduce(scores("svm", "shipped"), seeds=2)
    assert {name for name, _ in project.written().items() - before.items()} == {"svm/seed1"}
    assert (run.metrics(), checkpoints.locate(run.folder).stat().st_mtime_ns) == (metrics, trained)


def test_new_shipped_weights_redo_the_rows_that_use_them_and_no_others(project, monkeypatch):
    weights = shutil.copytree(checkpoints.WEIGHTS, project.page.parent / "weights")
    monkeypatch.setattr(checkpoints, "WEIGHTS", weights)
    with (weights / "pose.onnx").open("ab") as file:
        file.write(b"\x32\x03new")  # protobuf for the model's doc_string
    before, table = project.written(), scores("again", "shipped")
    project.reproduce(table, seeds=0)
    assert (project.row("again")[2], project.row("shipped")[2]) == ("1", "fixed weights †")
    project.reproduce(table)
    assert {name for name, _ in project.written().items() - before.items()} == {"shipped/seed0"}
    assert "†" not in project.page.read_text("utf-8")
    assert len(list(project.workspace.out.glob("outdated/*/tiny/shipped/seed0/metrics.json"))) == 1


def test_new_settings_redo_a_training_and_what_scores_it_and_old_seeds_are_not_mixed_in(project):
    with (project.workspace.conf / "experiment/tiny/svm.yaml").open("a") as file:
        file.write("crop: {size: 32}\n")
    before = project.written()
    project.reproduce(scores("svm", "again"))
    redone = {name for name, _ in project.written().items() - before.items()}
    assert redone == {"svm/seed0", "again/seed0"}
    assert project.row("svm")[2] == "1"


def test_new_labels_outdate_a_run_but_losing_the_data_does_not(project):
    project.labels.write_text(project.labels.read_text().replace("p0", "p1"))
    assert project.run("svm").outdated()
    shutil.rmtree(project.labels.parent)
    project.reproduce(scores("svm"))
    assert project.row("svm")[2] == "2"


def test_a_refused_run_is_reported_and_the_page_is_still_written(project):
    with pytest.raises(InputError, match=r"failed.*: tiny/refused/seed0$"):
        project.reproduce(scores("refused", "svm"))
    assert (project.row(WAITING), project.row("svm")[2]) == (["", "`tiny/refused` 1.50"], "2")


def test_a_table_without_results_has_no_section_but_keeps_its_published_figures(project):
    project.reproduce(scores("svm"), scores("absent") | {"title": "Later", "paper": ["Table I"]})
    assert "### Later" not in project.page.read_text("utf-8")
    assert project.row(r"Later \(.*\)\. Paper: Table I\.") == ["`afw`", "`tiny/absent` 1.50"]
    assert "|  |  | quoted: 11.113 |" in project.page.read_text("utf-8")


def test_a_second_runner_on_the_same_folder_is_refused(project):
    with FileLock(project.workspace.out / LOCK_FILE), pytest.raises(InputError, match="another"):
        project.reproduce(scores("svm"))


def test_a_sheet_of_faces_cannot_go_on_the_page():
    with pytest.raises(ValidationError):
        Plot(caption="Worst", experiment="afw/svm", panels=["worst_cases"])


@pytest.mark.parametrize(("name", "reason"), [("afw/gradient", "--download"), ("awf", "'awf'")])
def test_the_command_leaves_the_page_alone_when_nothing_ran(name, reason, tmp_path, monkeypatch):
    monkeypatch.setenv("NOSEPOSE_DATA", str(tmp_path))
    (page := tmp_path / "page.md").write_text("earlier")
    (app := typer.Typer()).command()(main)
    done = CliRunner().invoke(app, [name, "--out", str(tmp_path / "runs"), "--page", str(page)])
    assert done.exit_code == 1 and reason in done.output
    assert page.read_text() == "earlier"


@pytest.mark.parametrize(("value", "outdated"), [(0, False), (0.5, True)])
def test_a_new_option_outdates_a_finished_run_only_if_it_is_on(project, value, outdated):
    with (project.workspace.conf / "experiment/tiny/svm.yaml").open("a") as file:
        file.write(f"fit: {{novelty: {value}}}\n")
    assert project.run("svm").outdated() == outdated


def test_datasets_that_the_shipped_models_label_depend_on_their_weights(tmp_path):
    assert len(Run(Workspace(tmp_path), "sfew/svm").inputs()["labellers"]) == 2
    assert "labellers" not in Run(Workspace(tmp_path), "afw/svm").inputs()


def test_a_fine_tuning_depends_on_the_weights_that_it_starts_from(tmp_path):
    start = fingerprint(checkpoints.locate("shipped"))
    assert Run(Workspace(tmp_path), "fine_tuned_afw").inputs()["init"] == [start]


def test_the_region_table_reads_kept_runs_and_refuses_outdated_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("NOSEPOSE_DATA", str(tmp_path / "no_data"))
    monkeypatch.setattr(trainings, "log_progress", lambda: None)
    for region in (0.3, 0.5, 0.8, 1.3):
        run = Run(Workspace(tmp_path), "region_size", region=region)
        run.folder.mkdir(parents=True)
        (run.folder / "config.yaml").write_text(json.dumps(run.config))
        scores = {"test/mae": run.config["crop"]["region"], "test/geodesic": 7}
        (run.folder / "metrics.json").write_text(json.dumps(scores))
    assert "| 0.8 H | eyes and mouth | 0.80° | 7.00° |" in trainings.regions(tmp_path)
    (run.folder / "config.yaml").write_text(json.dumps(run.config | {"seed": 9}))
    with pytest.raises(SystemExit, match=r"region1\.3_seed0 was not trained"):
        trainings.regions(tmp_path)
