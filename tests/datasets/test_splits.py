from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nosepose import InputError
from nosepose.datasets import afw
from nosepose.datasets.records import Record
from nosepose.datasets.splits import splitting
from nosepose.datasets.splits.provenance import SplitProvenance
from tests.support import real


@dataclass(frozen=True)
class Picture:
    fingerprint: int
    name: str = ""


def face(photo, person=None, split=None, name=""):
    return Record(Picture(photo, name), None, group=person, split=split, origin=f"row {photo}")


def people_and_photos(records):
    return {r.picture.fingerprint for r in records} | {r.group for r in records if r.group}


crowds = st.lists(
    st.builds(face, st.integers(0, 40), st.none() | st.sampled_from("abcdefghij")), min_size=1
)


@given(crowds, st.integers(0, 99))
def test_splits_share_no_photo_and_no_person(records, seed):
    parts = splitting.split(records, 0.2, 0.3, seed)
    train, val, test = map(people_and_photos, parts.values())
    assert train and not train & val and not train & test and not val & test
    assert sum(map(len, parts.values())) == len(records)


@given(crowds, st.integers(0, 99))
def test_a_model_remembers_exactly_its_held_out_faces(records, seed):
    parts = splitting.split(records, 0.2, 0.3, seed)
    exposure = SplitProvenance.from_json(SplitProvenance().after(parts).to_json())
    assert exposure.held_out(records, "test") == parts["test"]
    assert exposure.held_out(records, "val") == parts["val"]


def test_the_seed_decides_the_split():
    records = [face(n) for n in range(100)]
    first, again, other = (splitting.split(records, 10, 0.3, seed) for seed in (0, 0, 1))
    assert first == again != other
    assert [len(part) for part in first.values()] == [60, 10, 30]


def test_folds_test_every_face_once():
    records = [face(n, f"p{n // 3}", "train" if n < 15 else "val") for n in range(30)]
    folds = [splitting.fold(records, 5, index, 0.1, 0) for index in range(5)]
    assert sorted(r.picture.fingerprint for f in folds for r in f["test"]) == list(range(30))
    for parts in folds:
        assert not people_and_photos(parts["test"]) & people_and_photos(parts["train"])
        for name in ("val", "test"):
            assert SplitProvenance().after(parts).held_out(records, name) == parts[name]


def test_prescribed_splits_are_kept_and_validation_comes_from_training():
    records = [face(n, split="test" if n < 3 else "train") for n in range(13)]
    parts = splitting.split(records, 2, 0.5, 0)
    assert parts["test"] == records[:3] and len(parts["val"]) == 2


def test_a_person_in_two_prescribed_splits_is_refused():
    with pytest.raises(InputError, match=r"row 2 is in test and row 1 in train.*both show Ann"):
        splitting.split([face(1, "Ann", "train"), face(2, "Ann", "test")], 0, 0, 0)


def test_a_renamed_copy_of_a_training_photo_is_not_tested():
    records = [face(1, split="train"), face(1, split="test", name="copy"), face(2, split="test")]
    assert splitting.split(records, 0, 0, 0)["test"] == records[2:]


def test_a_new_photo_of_a_trained_person_is_not_tested():
    old = face(1)
    exposure = SplitProvenance().after({"train": [old], "val": [], "test": []})
    later = [replace(old, group="Ann"), face(2, "Ann"), face(3, "Bo")]
    assert exposure.held_out(later, "test") == later[2:]


def test_afw_splits_as_in_the_paper():
    parts = splitting.split(afw.read(real("afw")), 20, 200, 0)
    assert len(parts["test"]) == pytest.approx(200, abs=5)
    assert sum(map(len, parts.values())) == 468


def people_with_habits():
    """Each of 60 people shows mostly one yaw, so a plain draw of people is lopsided."""
    rng = np.random.default_rng(0)
    yaws = [np.clip(rng.normal(rng.uniform(-2, 2), 0.4, 30).round(), -2, 2) for _ in range(60)]
    pairs = [(f"p{person}", 45 * yaw) for person, own in enumerate(yaws) for yaw in own]
    return [replace(face(n, p), angles=(yaw, np.nan, np.nan)) for n, (p, yaw) in enumerate(pairs)]


def shares(records):
    return np.bincount([int(r.angles[0] / 45) + 2 for r in records], minlength=5) / len(records)


def test_splits_and_folds_of_people_are_alike_in_poses():
    records = people_with_habits()
    drawn = [splitting.split(records, 0, 0.3, seed) for seed in range(5)]
    folds = [splitting.fold(records, 3, index, 0, 0) for index in range(3)]
    for parts in drawn + folds:
        assert shares(parts["test"]) == pytest.approx(shares(records), abs=0.05)
        assert not people_and_photos(parts["test"]) & people_and_photos(parts["train"])
    assert {len(parts["test"]) for parts in drawn} == {540}
    assert len({frozenset(r.group for r in parts["test"]) for parts in drawn}) == 5
    assert sorted(r.picture.fingerprint for f in folds for r in f["test"]) == list(range(1800))
