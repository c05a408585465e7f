"""Save a W&B workspace for NosePose's runs: python recipes/wandb_workspace.py ENTITY"""

import os
from typing import Any

import typer

os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # its telemetry
import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as layout

STEP = "trainer/global_step"
CURVES = ("train/loss", "train/lr", "val/mae", "val/yaw_strict", "val/loss")
POSES = ("test/mae", "test/yaw_strict", "test/yaw_weak", "test/geodesic")
DETECTIONS = ("test/hit_rate", "test/false_rate", "test/auc", "test/ap")
PLOTS = ("plots/yaw_confusion_strict", "plots/yaw_confusion_weak", "plots/detection_curve")
OPTIONS = ("fit.lr", "fit.weight_decay", "fit.batch_size", "model.dropout", "augment.occlusion")
GOAL = "val/mae"


def workspace(entity: str, project: str) -> layout.Workspace:
    columns: list[Any] = [*map(panels.Config, OPTIONS), panels.SummaryMetric(GOAL)]
    sections: dict[str, list[Any]] = {
        "Training": [panels.LinePlot(title=name, x=STEP, y=[name]) for name in CURVES],
        "Poses": [panels.BarPlot(title=name, metrics=[name]) for name in POSES],
        "Detection": [panels.BarPlot(title=name, metrics=[name]) for name in DETECTIONS],
        "Plots": [
            *(panels.MediaBrowser(media_keys=[name]) for name in PLOTS),
            panels.WeavePanelSummaryTable(table_name="predictions"),
        ],
        "Search": [
            panels.ParallelCoordinatesPlot(
                columns=[panels.ParallelCoordinatesPlotColumn(metric=one) for one in columns]
            ),
            panels.ParameterImportancePlot(with_respect_to=GOAL),
        ],
    }
    return layout.Workspace(
        entity=entity,
        project=project,
        name="NosePose",
        sections=[layout.Section(name, held, is_open=True) for name, held in sections.items()],
    )


def main(entity: str, project: str = "nosepose") -> None:
    """Add a saved view to the project of ENTITY, a W&B user or team."""
    print(workspace(entity, project).save().url)


if __name__ == "__main__":
    typer.run(main)
