"""Looking a dataset over before training on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import hydra
from hydra.errors import HydraException
from omegaconf import OmegaConf

from nosepose.datamodules.sources import DatasetSettings, read_records, title
from nosepose.datasets.io import cache
from nosepose.datasets.labels import Classes
from nosepose.datasets.records import POSES, PhotoFile
from nosepose.datasets.splits import splitting
from nosepose.datasets.table import FACE_COLUMNS
from nosepose.errors import InputError
from nosepose.evaluation import label_plots
from nosepose.evaluation.metrics.label_checks import Comparison, Row
from nosepose.files import replacing
from nosepose.geometry.rotations import AXES, rotations_to_angles
from nosepose.inference.pose_model import PoseModel
from nosepose.results.tables import BOX_COLUMNS, MODEL_LABELLED, save_csv
from nosepose.settings import CONF, Section, Seed, group_files, validate
from nosepose.training.config import resolved, split_override, unknown_dataset
from nosepose.training.restoring import open_as


class InspectionSettings(Section):
    dataset: DatasetSettings
    split_seed: Seed


@dataclass(frozen=True)
class Inspection:
    title: str
    classes: Classes
    splits: splitting.Splits
    comparison: Comparison

    @property
    def posed_by_shipped_model(self) -> bool:
        return any(POSES in face.supplied for face in self.comparison.faces)

    @property
    def angle_names(self) -> dict[str, str]:
        """What each axis is in the dataset's own terms."""
        own = ("pan", "tilt", "roll") if self.comparison.labels.pan_tilt.any() else AXES
        return dict(zip(AXES, own, strict=True))

    def rows(self) -> list[Row]:
        """Every face as in a label table, those most at odds with the model first."""
        comparison, names = self.comparison, [n for n, part in self.splits.items() for _ in part]
        compared = comparison.most_at_odds.tolist()
        own, rows = self.angle_names.values(), []
        for index in dict.fromkeys([*compared, *range(len(names))]):
            face = comparison.faces[index]
            picture = face.picture
            image = picture.path.absolute() if isinstance(picture, PhotoFile) else picture
            angles = dict(zip(own, face.angles, strict=True))
            if face.pan_tilt:  # a label table's yaw, pitch and roll are read as Euler angles
                euler = rotations_to_angles(comparison.labels.rotations[index])
                angles = {name: angles[name] for name in ("pan", "tilt")}
                angles |= zip(AXES, euler.tolist(), strict=True)
            rows.append(
                {"image": str(image)}
                | dict(zip(BOX_COLUMNS, face.box or (), strict=True))
                | angles
                | {"group": face.group, "split": face.split, "falls_in": names[index]}
                | dict(zip(FACE_COLUMNS, face.face_box or (None,) * 4, strict=True))
                | {"labels": MODEL_LABELLED if face.model_labelled else None}
                | {f"model_{a}": v for a, v in zip(own, comparison.predicted[index], strict=True)}
                | {"gap": comparison.gaps[index]}
            )
        return rows

    def save(self, folder: Path) -> list[Path]:
        comparison = self.comparison
        figures = {
            "summary": label_plots.summary_plot(self.splits, self.classes, comparison, self.title),
            "faces": label_plots.sample_sheet(comparison, self.title),
        }
        if len(comparison.most_at_odds):
            figures["at_odds"] = label_plots.odds_sheet(comparison, self.title)
        for name, figure in figures.items():
            with replacing(folder / f"{name}.png") as scratch:
                figure.savefig(scratch, dpi=100)
        save_csv(folder / "faces.csv", self.rows())
        return [*(folder / f"{name}.png" for name in figures), folder / "faces.csv"]


def inspect_dataset(overrides: Sequence[str], pose: str) -> Inspection:
    """`overrides` choose the dataset and its split, exactly as they would for a training."""
    settings = _settings(overrides)
    checkpoint, network = open_as("pose model", pose)
    model, dataset = PoseModel(network, checkpoint.description), settings.dataset
    records = read_records(dataset)
    parts = splitting.split(records, dataset.val, dataset.test, settings.split_seed)
    faces = [face for part in parts.values() for face in part]
    comparison = Comparison.of(faces, model.on_crops(cache.crops(faces, model.rule)))
    return Inspection(title(dataset, records), dataset.class_angles, parts, comparison)


def _settings(overrides: Sequence[str]) -> InspectionSettings:
    for override in overrides:
        key, value = split_override(override)
        if key.partition(".")[0] not in InspectionSettings.model_fields:
            raise InputError(f"{override}: give only dataset.KEY=VALUE or split_seed=N")
        if key == "dataset" and value not in group_files("dataset"):
            raise unknown_dataset(value)
    try:
        with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            config = hydra.compose("train", list(overrides))
    except HydraException as error:
        raise InputError(" ".join(str(error).splitlines()[:2])) from None
    needed = OmegaConf.masked_copy(config, list(InspectionSettings.model_fields))
    return validate(InspectionSettings, resolved(needed))
