"""`threads=` holds for our own pools as well as for torch and BLAS."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from nosepose import workers
from nosepose.svm import search
from tests.support import train

SVM = ("model=svm", "model.descriptors=[lbp]", "model.grids=[1]", "model.search_folds=2")


@pytest.fixture(autouse=True)
def eight_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(workers, "_core_limit", None)


def test_a_training_on_one_thread_cuts_and_searches_on_one(tmp_path, monkeypatch):
    sizes = {workers: set(), search: set()}
    for module, seen in sizes.items():

        def pool(size, seen=seen):
            seen.add(size)
            return ThreadPoolExecutor(size)

        monkeypatch.setattr(module, "ThreadPoolExecutor", pool)
    monkeypatch.setenv("NOSEPOSE_CACHE", str(tmp_path / "cache"))
    train(tmp_path / "run", *SVM, "dataset.count=20", "augment.folds=1", "threads=1")
    assert sizes == {workers: {1}, search: {1}}


def test_a_limit_adds_no_cores_and_can_be_lifted():
    counts = []
    for limit in (3, 99, 1, None):
        workers.limit_cores(limit)
        counts.append(workers.core_count())
    assert counts == [3, 8, 1, 8]
