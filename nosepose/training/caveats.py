"""What a result must say about itself, in its metrics, rows and plots, as each is read alone."""

from collections.abc import Sequence

from nosepose.datamodules.sources import DatasetSettings, model_made
from nosepose.datasets.records import Record, ungrouped
from nosepose.datasets.splits.provenance import SplitProvenance
from nosepose.evaluation.reports.report import SPLIT_BY_PHOTO, Report
from nosepose.results.tables import MODEL_LABELLED


def mark_model_labelled(
    report: Report, dataset: DatasetSettings, faces: list[Record], split: str
) -> None:
    if not (made := model_made(dataset, faces)):
        return
    count = len(faces) if dataset.model_labelled else sum(face.model_labelled for face in faces)
    report.add_metrics(split, {"model_labelled_faces": count})
    for row in report.predictions:
        row["dataset"] = f"{dataset.name} ({MODEL_LABELLED} {made})"
    report.add_caption(f"With {MODEL_LABELLED} {made}")


def split_by_photo(
    faces: list[Record], records: Sequence[Record], provenance: SplitProvenance
) -> int:
    """How many of `faces` may show someone whom the model learnt from elsewhere in `records`."""
    learnt = [r for r in records if r.picture.fingerprint in provenance.pictures["train"]]
    if ungrouped(learnt):
        return len(faces)
    return len(ungrouped(faces)) if learnt else 0


def mark_split_by_photo(report: Report, count: int, split: str) -> None:
    if not count:
        return
    report.add_metrics(split, {SPLIT_BY_PHOTO: count})
    for row in report.predictions:
        row["held_out"] = "split by photo"
    report.add_caption("Split by photo: a person may be on both sides")
