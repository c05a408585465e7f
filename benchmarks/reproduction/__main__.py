"""Run the papers' experiments whose data is present, and write the page that compares them.

python -m benchmarks.reproduction --help
"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.reproduction.catalogue import Chapter, experiments, read_chapters
from benchmarks.reproduction.outcomes import Outcomes
from benchmarks.reproduction.page import write_page
from benchmarks.reproduction.running import log_progress, plan, run_all
from benchmarks.reproduction.runs import Run, Workspace
from nosepose.errors import InputError


def reproduce(
    workspace: Workspace,
    chapters: list[Chapter],
    runs: list[Run],
    page: Path,
    download: bool = False,
) -> None:
    failed = run_all(workspace, runs, download)
    outcomes = Outcomes(workspace)
    if anything := any(outcomes.of(*entry) for entry in experiments(chapters).items()):
        write_page(page, chapters, outcomes)
        print(f"The page is {page}")
    if failed:
        raise InputError(f"these runs failed, for the reasons above: {', '.join(map(str, failed))}")
    if not anything:
        raise InputError(
            f"{workspace.out}: no finished runs, so {page} is left as it is; set NOSEPOSE_DATA to "
            "the folder of your datasets, or add --download for AFW and Pointing'04"
        )


def main(
    names: Annotated[
        list[str] | None, typer.Argument(help="Run only experiments whose name holds one of these.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each experiment.")] = 3,
    out: Annotated[Path, typer.Option(file_okay=False, help="The runs' folder.")] = Path(
        "outputs/reproduce"
    ),
    page: Annotated[Path, typer.Option(dir_okay=False)] = Path("docs/reproduction.md"),
    threads: Annotated[int | None, typer.Option(min=1, help="By default, all cores.")] = None,
    download: Annotated[bool, typer.Option("--download", help="Fetch public datasets.")] = False,
    page_only: Annotated[bool, typer.Option("--page-only", help="Run nothing.")] = False,
) -> None:
    """Run the papers' experiments whose data is present, and write the page that compares them."""
    log_progress()
    workspace, chapters = Workspace(out.expanduser(), threads=threads), read_chapters()
    try:
        runs = [] if page_only else plan(workspace, experiments(chapters), names or [], seeds)
        reproduce(workspace, chapters, runs, page.expanduser(), download)
    except InputError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    typer.run(main)
