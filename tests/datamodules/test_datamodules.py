"""The DataModules by themselves, without a Trainer."""

import pickle

import numpy as np
import pytest
import torch
from hydra.utils import get_class
from torch.utils.data import DataLoader

from nosepose import InputError, datamodules
from nosepose.datamodules import AFWDataModule, CSVDataModule, SyntheticDataModule
from nosepose.datamodules.sources import dataset_defaults
from nosepose.datasets.io import cache
from nosepose.datasets.labels import Labels, paper_views
from nosepose.geometry.crops import CropRule
from nosepose.settings import group_files
from tests.datasets import layouts
from tests.support import stages, write_table

STILL = dict.fromkeys(("shift", "zoom", "stretch", "photometric", "occlusion"), 0)


def ready(data):
    data.prepare_data()
    data.setup("fit")
    return data


def test_each_dataset_has_a_class_with_the_defaults_that_train_py_uses():
    named = {name: get_class(dataset_defaults(name)["_target_"]) for name in group_files("dataset")}
    assert {kind.__name__ for kind in named.values()} == {*datamodules.__all__} - {"NoseDataModule"}
    for kind in set(named.values()):
        assert named[kind.config] is kind
        (settings,) = stages(f"dataset={kind.config}")
        data = kind()
        assert (data.dataset, data.crop) == (settings.dataset, settings.crop.rule)
        assert data.sample_options.augment == settings.augment


def test_the_loaders_serve_each_split_of_a_label_table(tmp_path):
    data = ready(CSVDataModule(write_table(tmp_path, 20), batch_size=6, val=2, test=4))
    train, val, test = data.train_dataloader(), data.val_dataloader(), data.test_dataloader()
    assert all(type(loader) is DataLoader for loader in (train, val, test))
    assert (len(train), len(val.dataset), len(test.dataset)) == (np.ceil(14 * 14 / 6), 2, 4)
    batch = next(iter(train))
    assert (batch["crops"].shape, batch["crops"].dtype) == ((6, 48, 48), torch.uint8)
    assert train.dataset[0]["angles"].shape == (3,)
    angles = [face.angles for face in data.test_faces()]
    np.testing.assert_allclose(next(iter(test))["angles"], angles, atol=1e-4)
    people = [{face.group for face in faces} for faces in data.splits.values()]
    assert sum(map(len, people)) == len(set.union(*people)) == 10


def test_a_face_is_seen_in_the_papers_14_views_with_its_label_moved():
    data = ready(SyntheticDataModule(count=1, batch_size=200, augment=STILL, val=0, test=0))
    batch = next(iter(data.train_dataloader()))
    views = cache.crops(data.splits["train"], CropRule(), paper_views(14)).astype(float)
    nearest = np.abs(batch["crops"].numpy()[:, None] - views).mean((2, 3)).argmin(1)
    labels = Labels.of(data.splits["train"]).in_views(paper_views(14))
    assert len(set(nearest)) == 14
    np.testing.assert_allclose(batch["angles"], labels.angles[nearest], atol=1e-3)


def test_epochs_and_seeds_differ_and_workers_do_not():
    def epochs(**options):
        data = ready(SyntheticDataModule(count=20, batch_size=4, epoch_batches=2, **options))
        loader = data.train_dataloader()
        return [batch["crops"].sum().item() for _ in range(2) for batch in loader]

    first = epochs(augment_seed=0)
    assert len({*first, *epochs(augment_seed=1)}) == 8
    assert epochs(augment_seed=0, num_workers=2) == first


def test_a_spawned_worker_is_sent_no_pixels():
    stream = ready(SyntheticDataModule(count=20)).train_dataloader().dataset
    sent = pickle.dumps(stream)
    assert len(sent) < stream.draw.surroundings.nbytes / 5
    torch.testing.assert_close(pickle.loads(sent)[3], stream[3])


def test_prepare_data_downloads_only_if_asked(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "nosepose.datasets.io.downloads.ensure", lambda _, to: layouts.write_afw(to)
    )
    AFWDataModule(tmp_path, download=False).prepare_data()
    assert not [*tmp_path.iterdir()]
    AFWDataModule(tmp_path).prepare_data()
    assert [*tmp_path.rglob("anno.mat")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batchsize": 4}, "unexpected keyword argument 'batchsize'"),
        ({"augment": {"folds": 3}}, "augment.folds=3"),
        ({"val": -1}, "dataset.val=-1"),
        ({"fold": 1}, "fold=1 is not one of folds=None"),
    ],
)
def test_a_wrong_argument_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        SyntheticDataModule(**options)
