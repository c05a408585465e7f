import json

import numpy as np
import pytest
import safetensors.numpy
from scipy.spatial.distance import pdist
from sklearn.svm import SVC

from nosepose.errors import InputError
from nosepose.svm.classifier import AxisSvm, Candidate, SvmClassifier
from nosepose.svm.descriptors import describe


def noise(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, 12, 12), np.uint8)


@pytest.fixture(scope="module")
def classifier():
    yaw = AxisSvm.fit(noise(60), np.arange(60) % 5, Candidate("lbp", 2, 8.0, 1.0))
    pitch = AxisSvm.fit(noise(60), np.arange(60) % 2, Candidate("gradient", 1, 2.0, 0.5))
    return SvmClassifier({"yaw": yaw, "pitch": pitch})


@pytest.mark.parametrize("descriptor", ["lgip37", "gradient"])
@pytest.mark.parametrize("classes", [[0, 1], [9, 4], [0, 1, 2], [1, 2, 5, 6, 11], range(13)])
def test_predictions_equal_scikit_learns(classes, descriptor):
    # Noise gives close decisions and tied votes; 600 crops span two batches.
    train, test, labels = noise(130), noise(600, seed=1), np.resize(classes, 130)
    features = describe(train, descriptor, 2).astype(float)
    gamma = 2 / np.median(pdist(features, "sqeuclidean"))
    expected = SVC(C=4, gamma=gamma).fit(features, labels).predict(describe(test, descriptor, 2))
    svm = AxisSvm.fit(train, labels, Candidate(descriptor, 2, 4.0, 2.0))
    assert set(expected) == set(classes)
    np.testing.assert_array_equal(svm.predict(test), expected)


def test_json_and_safetensors_hold_the_whole_classifier(classifier):
    restored = SvmClassifier.restore(
        json.loads(json.dumps(classifier.settings())),
        safetensors.numpy.load(safetensors.numpy.save(classifier.arrays())),
    )
    assert restored.settings() == classifier.settings()
    np.testing.assert_equal(restored.predict(noise(99, 1)), classifier.predict(noise(99, 1)))


def test_no_crops_give_no_predictions(classifier):
    assert classifier.predict(noise(0))["yaw"].shape == (0,)


def test_crops_of_another_size_are_refused(classifier):
    with pytest.raises(InputError, match="12×12"):
        classifier.predict(noise(2)[:, :8, :8])


def test_files_that_do_not_belong_together_are_refused(classifier):
    with pytest.raises(InputError, match=r"yaw\.classes"):
        SvmClassifier.restore(classifier.settings(), {})
    settings = classifier.settings()
    settings["yaw"]["grid"] = 3
    with pytest.raises(InputError, match="yaw SVM's arrays do not match"):
        SvmClassifier.restore(settings, classifier.arrays())
