import dataclasses
import errno
import os
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

from nosepose import InputError
from nosepose.datasets.io import cache, store
from nosepose.datasets.records import PhotoFile, Record
from nosepose.files import replacing
from nosepose.geometry.crops import CropRule, crop

VALUES = np.arange(1000)
BOX = (20, 20, 40, 40)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NOSEPOSE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def is_built(key):
    """Fetch `key`, check the result, and tell whether it had to be built."""
    calls = []
    assert np.array_equal(cache.cached(key, lambda: calls.append(1) or VALUES), VALUES)
    return bool(calls)


def store_aged(folder, key, days):
    before = set(folder.glob("*"))
    is_built(key)
    for path in set(folder.glob("*")) - before:
        age(path, days)


def age(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


@pytest.mark.parametrize("change", ["photo", "box", "view", *vars(CropRule())])
def test_a_change_never_meets_a_stale_crop(tmp_path, change):
    photo, rng = tmp_path / "a.bmp", np.random.default_rng(0)
    pixels = rng.integers(256, size=(64, 64, 3), dtype=np.uint8)
    box, rule, view = BOX, CropRule(), (0, False)
    Image.fromarray(pixels).save(photo)
    before = cache.crops([Record(PhotoFile(photo), box)], rule, [view])
    if change == "photo":  # to one of the same name, size and time
        status, pixels = photo.stat(), 255 - pixels
        Image.fromarray(pixels).save(photo)
        os.utime(photo, ns=(status.st_atime_ns, status.st_mtime_ns))
    elif change == "box":
        box = (20.25, 20, 40.25, 40)
    elif change == "view":
        view = (0, True)
    else:
        rule = dataclasses.replace(rule, **{change: 2 * getattr(rule, change)})
    after = cache.crops([Record(PhotoFile(photo), box)], rule, [view])
    assert not np.array_equal(before, after)
    assert np.array_equal(after[0], crop(pixels, box, rule, *view))


def test_every_element_and_digit_of_an_array_is_in_the_key():
    key = np.ones(5000)
    assert is_built(key) and not is_built(key)
    key[2500] += 1e-12
    assert is_built(key)


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("npy", lambda whole: b""),
        ("npy", lambda whole: whole[:-1]),
        ("npy", lambda whole: whole.replace(b"<i8", b">i8")),
        ("npy", lambda whole: whole[:2000] + bytes(512) + whole[2512:]),
        ("sum", lambda whole: b""),
    ],
    ids=["empty", "cut short", "header", "lost block", "checksum"],
)
def test_a_damaged_file_heals(folder, suffix, damage):
    assert is_built("key")
    (path,) = folder.glob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert is_built("key") and not is_built("key")


def test_a_planted_pickle_is_not_run(folder, tmp_path):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    is_built("key")
    (path,) = folder.glob("*.npy")
    path.with_suffix(".sum").unlink()
    np.save(path, np.array([Planted()]))
    assert is_built("key") and not (tmp_path / "ran").exists()


def test_parallel_jobs_build_once(tmp_path):
    job = """
import sys, time, numpy
from nosepose.datasets.io import cache
def build():
    print("built")
    time.sleep(0.3)
    return numpy.arange(1000)
print("ready", flush=True)
sys.stdin.read()
print(cache.cached("key", build).sum())
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", job], **pipes) as first,
        subprocess.Popen([sys.executable, "-c", job], **pipes) as second,
    ):
        ready = first.stdout.readline(), second.stdout.readline()
        first.stdin.close()
        second.stdin.close()
        printed = (first.stdout.read() + second.stdout.read()).split()
    assert ready == ("ready\n", "ready\n")
    assert sorted(printed) == ["499500", "499500", "built"]


def test_a_full_disk_gets_a_message_and_leaves_no_entry(folder, monkeypatch):
    def save_some(path, *_, **__):
        path.write_bytes(b"\x93NUMPY")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np, "save", save_some)
        with pytest.raises(InputError, match=r"cache: .*No space left.*NOSEPOSE_CACHE"):
            is_built("key")
    assert not list(folder.glob("*.npy")) and is_built("key")


def test_what_is_long_unused_goes_and_other_files_stay(folder):
    store_aged(folder, "month", 29)
    others = [folder / "mine.npy", folder / f"{'a' * 32}.jpg"]
    with replacing(folder / f"{'a' * 32}.npy") as killed_job:
        killed_job.touch()
    (folder / f"{'a' * 32}.npy").unlink()
    store_aged(folder, "old", 31)
    for path in *others, killed_job:
        path.touch()
        age(path, 400)
    assert is_built("new")
    assert all(path.exists() for path in others) and not killed_job.exists()
    assert len({path.stem for path in folder.iterdir()} - {path.stem for path in others}) == 2
    assert not is_built("month") and is_built("old")


def test_use_renews_an_entry(folder):
    store_aged(folder, "old", 31)
    assert not is_built("old") and is_built("new") and not is_built("old")


@pytest.mark.parametrize(("room", "kept"), [(3.5, [6, 8]), (0, [6])])
def test_over_its_size_the_oldest_go_but_never_this_weeks(folder, monkeypatch, room, kept):
    for days in 9, 6, 8:
        store_aged(folder, days, days)
    monkeypatch.setattr(store, "MAX_BYTES", room * VALUES.nbytes)
    is_built("new")
    assert len(list(folder.glob("*.npy"))) == 1 + len(kept)
    assert not any(map(is_built, kept))
