import json

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.svm import SVC

from nosepose.errors import InputError
from nosepose.svm import search
from nosepose.svm.descriptors import describe


def blobs(count, seed=0, noise=2):
    """A bright spot whose column is the yaw class and whose row is the pitch class."""
    yaw, pitch = np.arange(count) % 4, np.arange(count) // 4 % 2
    y, x = np.mgrid[:16, :16]
    squared = (x - 1.5 - 4 * yaw[:, None, None]) ** 2 + (y - 4 - 7 * pitch[:, None, None]) ** 2
    grain = np.random.default_rng(seed).normal(0, noise, squared.shape)
    crops = np.clip(50 + 150 * np.exp(-squared / 18) + grain, 0, 255).astype(np.uint8)
    return crops, {"yaw": yaw, "pitch": pitch}


def fit(crops, labels, groups=None, views=None, **options):
    groups = np.arange(len(crops)) // 8 if groups is None else groups
    views = np.zeros(len(crops), int) if views is None else views
    one = {"descriptors": ["lgip37"], "grids": [4], "costs": [8], "gammas": [1]}
    return search.fit_svm(crops, labels, groups, views, **one | {"folds": 3, "seed": 0} | options)


def test_the_search_covers_the_options_and_keeps_the_best():
    options = {"grids": [1, 4], "costs": [0.01, 8], "gammas": [0.5, 64]}
    classifier, rows = fit(*blobs(48), descriptors=["lgip37", "lbp", "gradient"], **options)
    crops, labels = blobs(32, seed=1)
    np.testing.assert_equal(classifier.predict(crops), labels)
    for axis, settings in json.loads(json.dumps(classifier.settings())).items():
        tried = [row for row in rows if row["axis"] == axis]
        screened = [(r["descriptor"], r["subregions"]) for r in tried if r["stage"] == "screen"]
        assert screened == [("lgip37", 1), ("lgip37", 16), ("lbp", 1), ("lbp", 16), ("gradient", 1)]
        assert {row["C"] for row in tried} == {0.01, 8}
        assert {row["gamma"] for row in tried} == {0.5, 64}
        (best,) = (row for row in tried if row["chosen"])
        assert best["strict"] == 100 > min(row["strict"] for row in tried)
        assert best["subregions"] == settings["grid"] ** 2
        assert all(best[key] == settings[key] for key in ("descriptor", "C", "gamma"))


def test_scores_equal_scikit_learns_cross_validation():
    crops, labels = blobs(48, noise=120)
    groups = np.arange(48) // 12
    _, rows = fit(crops, {"yaw": labels["yaw"]}, groups, folds=10)
    features = describe(crops, "lgip37", 4)
    svc = SVC(C=8, gamma=1 / np.median(pdist(features, "sqeuclidean")))
    guesses = cross_val_predict(svc, features, labels["yaw"], groups=groups, cv=LeaveOneGroupOut())
    errors = abs(guesses - labels["yaw"])
    assert rows[-1]["strict"] == pytest.approx(100 * np.mean(errors == 0))
    assert rows[-1]["weak"] == pytest.approx(100 * np.mean(errors <= 1))
    assert rows[-1]["strict"] < rows[-1]["weak"] < 100


def test_copies_of_a_face_never_vouch_for_each_other():
    faces = np.random.default_rng(0).integers(0, 256, (30, 16, 16), np.uint8)
    face = np.arange(120) // 4
    _, grouped = fit(faces[face], {"yaw": face % 5}, face)
    _, leaking = fit(faces[face], {"yaw": face % 5}, np.arange(120) % 4)
    assert grouped[-1]["strict"] < 50
    assert leaking[-1]["strict"] == 100


def test_the_search_prefers_low_views_and_the_final_fit_takes_all(monkeypatch):
    monkeypatch.setattr(search, "SCREEN_CROPS", 32)
    monkeypatch.setattr(search, "TUNE_CROPS", 48)
    crops, labels = blobs(96)
    views = np.arange(96) // 8 % 2
    classifier, rows = fit(crops, {"yaw": np.where(views, 9, labels["yaw"])}, views=views)
    assert [row["crops"] for row in rows] == [32, 48]
    assert rows[-1]["strict"] == 100
    assert 9 in classifier.arrays()["yaw.classes"]


def test_a_small_group_is_not_crowded_out_of_the_screening(monkeypatch):
    monkeypatch.setattr(search, "SCREEN_CROPS", 4)
    _, rows = fit(*blobs(96), groups=np.arange(96) == 50)
    assert rows[0]["crops"] == 4


def test_the_seed_decides_the_result():
    first, again, other = (fit(*blobs(96, noise=120), seed=seed)[1] for seed in (1, 1, 2))
    assert first == again != other


def test_folds_of_one_class_and_identical_crops_are_survived():
    halves = np.arange(8) // 4
    classifier, rows = fit(np.zeros((8, 16, 16), np.uint8), {"yaw": halves}, halves)
    assert (rows[-1]["strict"], rows[-1]["weak"]) == (0, 100)
    assert all(np.isfinite(array).all() for array in classifier.arrays().values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": np.zeros(16)}, "2 people or photos"),
        ({"labels": {"pitch": np.ones(16, int)}}, "2 pitch classes"),
        ({"views": np.zeros(3)}, "each of the 16 crops"),
        ({"descriptors": ["lbp", "hog"]}, "unknown descriptor"),
        ({"grids": []}, "one grid"),
        ({"grids": [4, 49]}, "not 49"),
        ({"costs": [0]}, "costs must be"),
        ({"gammas": []}, "gammas must be"),
        ({"folds": 1}, "2 folds"),
    ],
)
def test_bad_input_is_refused(options, message):
    crops, labels = blobs(16)
    with pytest.raises(InputError, match=message):
        fit(crops, **{"labels": labels} | options)


def test_too_many_crops_are_refused():
    count = search.MAX_CROPS + 1
    with pytest.raises(InputError, match="at most 12,000"):
        fit(np.zeros((count, 4, 4), np.uint8), {"yaw": np.arange(count) % 2})
