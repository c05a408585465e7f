"""Which pictures a model has met, so that it is never tested on a face that it learnt from."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nosepose.datasets.records import SPLITS, Record
from nosepose.datasets.splits.splitting import Splits, group_ids


@dataclass(frozen=True)
class SplitProvenance:
    """Picture fingerprints by split, over all of a model's stages. They outlive any renaming."""

    pictures: dict[str, frozenset[int]] = field(
        default_factory=lambda: dict.fromkeys(SPLITS, frozenset())
    )

    def after(self, splits: Splits) -> "SplitProvenance":
        return SplitProvenance(
            {
                name: met | {record.picture.fingerprint for record in splits[name]}
                for name, met in self.pictures.items()
            }
        )

    def with_learning_of(self, other: "SplitProvenance") -> "SplitProvenance":
        """For scoring two models as a pair: a face must be new to both."""
        learnt = {name: self.pictures[name] | other.pictures[name] for name in ("train", "val")}
        return SplitProvenance(self.pictures | learnt)

    def held_out(self, records: Sequence[Record], split: str) -> list[Record]:
        """The records that may fairly be scored as `split`, "val" or "test".

        These are the ones set aside for it by the model's training or by the dataset. Where
        neither says anything, as in a dataset that is new to the model, a record is for testing.
        A person is out altogether if the model learnt from any picture of them.
        """
        learnt = self.pictures["train"] | (self.pictures["val"] if split == "test" else set())
        groups = group_ids(records)
        spent = groups[[record.picture.fingerprint in learnt for record in records]]
        own, tested = self.pictures[split], self.pictures["test"]

        def set_aside(record: Record) -> bool:
            picture = record.picture.fingerprint
            return picture in own or ((record.split or "test") == split and picture not in tested)

        fresh = ~np.isin(groups, spent)
        return [r for r, new in zip(records, fresh, strict=True) if new and set_aside(r)]

    def to_json(self) -> str:
        packed = {name: np.array(sorted(met), "<u8") for name, met in self.pictures.items()}
        return json.dumps({k: base64.b64encode(v.tobytes()).decode() for k, v in packed.items()})

    @classmethod
    def from_json(cls, text: str) -> "SplitProvenance":
        packed = {name: base64.b64decode(json.loads(text)[name]) for name in SPLITS}
        return cls({k: frozenset(np.frombuffer(v, "<u8").tolist()) for k, v in packed.items()})
